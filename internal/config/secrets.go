package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

var (
	secretKey = regexp.MustCompile(`(?i)secret|passw(?:or)?d|passphrase|token|credential|authorization|cookie|connection[-_]string|` +
		`(?:account|api|json|private|sse|customer|encryption)[-_.]?key(?:$|\.)|(?:^|[-_.])(?:sas|pwd)(?:$|[-_.])`)
	// aboutSecret matches keys that only describe one, such as gcs.oauth2.token-expires-at.
	aboutSecret = regexp.MustCompile(`(?i)[-_.](?:ur[il]|endpoint|path|file|enabled|type|provider|expires-(?:at|in)(?:-ms)?)$`)

	// embeddedSecrets match secrets within a value: in a URI, a MySQL DSN, a query or a connection string.
	embeddedSecrets = []*regexp.Regexp{
		regexp.MustCompile(`://[^:/?]*:(.+)@`),
		regexp.MustCompile(`^[^:/]*:(.+)@(?:tcp|unix)\(`),
		regexp.MustCompile(`(?i)(?:password|pwd|secret|token|\bsig|accountkey|api_?key)=('[^']*'|[^&;\s]+)`),
	}
	// afterLabel matches the secret half of "Bearer token" and "client:secret".
	afterLabel = regexp.MustCompile(`^(?:(?i:bearer|basic) +|[^:{]*:)(.+)$`)
)

// IsSecret reports whether the whole value of a key, or of a setting with that dotted path, is secret.
func IsSecret(path string) bool {
	// Whoever has a chat hook's address can post to it.
	if strings.HasPrefix(path, "webhook.") {
		return true
	}
	return secretKey.MatchString(path) && !aboutSecret.MatchString(path) && !fileKey.MatchString(path) &&
		!strings.HasPrefix(path, "source.read-from.")
}

// DropSource empties Source. Its secrets stay hidden, since one service or proxy may know both sides'.
func (c *Config) DropSource() {
	c.FormerSecrets, c.FormerSourceName = c.Secrets(), c.SourceName()
	c.Source = Source{}
}

// SourceName is what engines call the source's catalog, if the config says.
func (c *Config) SourceName() string { return cmp.Or(c.Source.Catalog["name"], c.FormerSourceName) }

// Secrets returns every secret value, and the secret parts of other values, sorted.
func (c *Config) Secrets() []string {
	secrets := slices.Clone(c.FormerSecrets)
	for path, value := range c.effective() {
		forms := embeddedSecrets
		if IsSecret(path) {
			secrets = append(secrets, value, strings.TrimSpace(value))
			forms = append(slices.Clone(embeddedSecrets), afterLabel)
		}
		for _, form := range forms {
			for _, found := range form.FindAllStringSubmatch(value, -1) {
				decoded, _ := url.PathUnescape(found[1]) // Empty if it is not percent-encoded.
				secrets = append(secrets, found[1], strings.Trim(found[1], "'"), decoded)
			}
		}
	}
	slices.Sort(secrets)
	return slices.DeleteFunc(slices.Compact(secrets), func(secret string) bool { return secret == "" })
}

// withoutPasswords hides the secrets that a value's form gives away.
func withoutPasswords(value string) string { return ReplacePasswords(value, hide) }

// ReplacePasswords replaces each secret inside a value, such as the password of a URI.
func ReplacePasswords(value string, with func(secret string) string) string {
	for _, form := range embeddedSecrets {
		value = replaceGroup(form, value, with)
	}
	return value
}

func hide(string) string { return hidden }

// replaceGroup replaces the first group that takes part in each match.
func replaceGroup(form *regexp.Regexp, text string, with func(string) string) string {
	for _, match := range slices.Backward(form.FindAllStringSubmatchIndex(text, -1)) {
		group := match[2:]
		for group[0] < 0 {
			group = group[2:]
		}
		text = text[:group[0]] + with(text[group[0]:group[1]]) + text[group[1]:]
	}
	return text
}

// Digest returns the SHA-256, in hex, of the effective settings less their secrets.
// Comments, the order of keys and a changed password do not alter it.
func (c *Config) Digest() string {
	settings := c.effective()
	var text []byte
	for _, path := range slices.Sorted(maps.Keys(settings)) {
		if !IsSecret(path) {
			text = fmt.Appendf(text, "%q=%q\n", path, withoutPasswords(settings[path]))
		}
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// effective returns each setting by its path. Zeros are left out, so that a key
// added by a later version does not change the digest of a file that lacks it.
// A later key whose default is not zero gives that in an `unset` tag, and is left out at that value.
func (c *Config) effective() map[string]string {
	settings := map[string]string{}
	collect(reflect.ValueOf(*c), "", settings)
	return settings
}

func collect(value reflect.Value, path string, settings map[string]string) {
	if value.IsZero() {
		return
	}
	switch value.Kind() {
	case reflect.Struct:
		for key, index := range knownKeys(value.Type()) {
			field, fieldPath := value.FieldByIndex(index), strings.TrimPrefix(path+"."+key, ".")
			if unset, tagged := value.Type().FieldByIndex(index).Tag.Lookup("unset"); !tagged {
				collect(field, fieldPath, settings)
			} else if text := fmt.Sprint(field); text != unset {
				settings[fieldPath] = text
			}
		}
	case reflect.Map:
		for key, item := range value.Seq2() {
			collect(item, path+"."+key.String(), settings)
		}
	case reflect.Slice:
		for i := range value.Len() {
			collect(value.Index(i), itemPath(path, i), settings)
		}
	default:
		settings[path] = fmt.Sprint(value)
	}
}
