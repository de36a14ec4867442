package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Name identifies a table or a view in a catalog.
type Name struct {
	Namespace []string `json:"namespace"`
	Table     string   `json:"name"`
	View      bool     `json:"view,omitempty"`
}

// Levels returns the namespace's levels followed by the table's name.
func (n Name) Levels() []string { return append(slices.Clone(n.Namespace), n.Table) }

// String joins the levels with dots. As in Spark SQL, a level that holds a dot
// stands in backticks, so that two names never print alike.
func (n Name) String() string {
	var usual [4]string
	levels := append(append(usual[:0], n.Namespace...), n.Table)
	for i, level := range levels {
		if level == "" || strings.ContainsAny(level, ".`") {
			levels[i] = "`" + strings.ReplaceAll(level, "`", "``") + "`"
		}
	}
	return strings.Join(levels, ".")
}

// ParseName reads a table's name as String writes it.
func ParseName(text string) (Name, error) {
	var levels []string
	var level strings.Builder
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '`' && quoted && strings.HasPrefix(text[i+1:], "`"):
			level.WriteByte(c)
			i++
		case c == '`':
			quoted = !quoted
		case c == '.' && !quoted:
			levels = append(levels, level.String())
			level.Reset()
		default:
			level.WriteByte(c)
		}
	}
	var err error
	switch {
	case quoted:
		err = errors.New("a backtick is not closed")
	case len(levels) == 0:
		err = errors.New("it needs a namespace, as in sales.orders")
	case level.Len() == 0 || slices.Contains(levels, ""):
		err = errors.New("one of its levels is empty")
	}
	if err != nil {
		return Name{}, fmt.Errorf("%q is not a table name: %w", text, err)
	}
	return Name{Namespace: levels, Table: level.String()}, nil
}
