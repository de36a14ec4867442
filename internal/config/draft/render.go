package draft

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"unicode/utf8"

	"github.com/icemirror/icemirror/internal/config"
)

//go:embed config.tmpl
var layout string

// plainText matches what YAML reads as it stands, in a block.
var plainText = regexp.MustCompile(`^[A-Za-z$/][\w./:@${}-]*[\w/}]$`)

func (c *content) render() ([]byte, error) {
	page, err := template.New("config").Funcs(template.FuncMap{
		"yaml":     scalar,
		"duration": config.FormatDuration,
		"catalog":  func(side config.Properties) []setting { return settingsOf(side, false) },
		"storage":  func(side config.Properties) []setting { return settingsOf(side, true) },
	}).Parse(layout)
	if err != nil {
		return nil, err
	}
	data := struct {
		content
		SchemaFile string
		Default    *config.Config
	}{*c, config.SchemaFile, config.Default()}
	data.SigningKey = cmp.Or(c.SigningKey, DefaultSigningKey)
	if len(c.Tables) == 0 {
		data.Tables = []string{"*"}
	}
	var text bytes.Buffer
	if err := page.Execute(&text, data); errors.Is(err, errNotUTF8) {
		return nil, errNotUTF8
	} else if err != nil {
		return nil, err
	}
	return text.Bytes(), nil
}

var errNotUTF8 = errors.New("a flag or an answer is not UTF-8; check the terminal's encoding")

// scalar quotes text where YAML needs it. Go's escapes are among YAML's.
func scalar(text string) (string, error) {
	switch {
	case !utf8.ValidString(text):
		return "", errNotUTF8
	case plainText.MatchString(text) && !strings.EqualFold(text, "null"):
		return text, nil
	}
	return strconv.Quote(text), nil
}

type setting struct{ Key, Value string }

// settingsOf returns a side's storage keys, or its catalog's. Keys of client stay with the catalog, and serve both.
func settingsOf(side config.Properties, storage bool) (settings []setting) {
	rank := func(key string) int { return -slices.Index([]string{"warehouse", "uri", "name", "type"}, key) }
	keys := slices.Sorted(maps.Keys(side))
	slices.SortStableFunc(keys, func(a, b string) int { return rank(a) - rank(b) })
	for _, key := range keys {
		family, _, _ := strings.Cut(key, ".")
		if slices.Contains([]string{"s3", "gcs", "adls"}, family) == storage {
			settings = append(settings, setting{key, side[key]})
		}
	}
	return settings
}
