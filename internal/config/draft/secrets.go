package draft

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/config"
)

var (
	// reference matches a variable, but not the escape $${.
	reference = regexp.MustCompile(`(?:^|[^$])\$\{[A-Za-z_]\w*\}`)
	// hiddenAlready matches a value whose secret part is a variable.
	hiddenAlready = regexp.MustCompile(`^(?:(?i:bearer|basic) +)?\$\{[A-Za-z_]\w*\}$`)
	// plainHeader matches the headers that are known to carry no secret.
	plainHeader      = regexp.MustCompile(`(?i)^header\.(?:x-iceberg-access-delegation|x-goog-user-project|polaris-realm|content-type)$`)
	notInVariables   = regexp.MustCompile(`[^A-Z0-9]+`)
	variableOrEscape = regexp.MustCompile(`\$\$\{|\$\{[A-Za-z_]\w*\}`)
)

// Variable is an environment variable that a config names.
type Variable struct {
	Name string `json:"name"`
	// Holds says which secret was taken out of the config and belongs in the variable, if one was.
	Holds string `json:"holds,omitempty"`
	Set   bool   `json:"set"`
	// Differs is true if it is set to something else than that secret. The variable wins, as it will in later commands.
	Differs bool `json:"differs,omitempty"`
}

// Unknown returns the variables that have no value, not even one that was taken out of the config.
// In Config, each stands as its own name.
func (d *Draft) Unknown() (names []string) {
	for _, v := range d.Variables {
		if !v.Set && v.Holds == "" {
			names = append(names, v.Name)
		}
	}
	return names
}

// secret is a value that a variable has replaced.
type secret struct{ variable, value, description string }

type secrets []secret

// takeFrom replaces each secret among a side's keys with a variable.
func (s *secrets) takeFrom(role string, side config.Properties) {
	for _, key := range slices.Sorted(maps.Keys(side)) {
		value, name := side[key], variableName(role, key)
		passwords := passwordsIn(value)
		switch {
		case value == "" || isHidden(key, value):
		case isSecret(key, value) || !canCutOut(value, passwords):
			side[key] = s.add(name, value, "the "+role+"'s "+key)
		case len(passwords) == 1:
			side[key] = config.ReplacePasswords(value, func(password string) string {
				if hiddenAlready.MatchString(password) {
					return password
				}
				return s.add(name+"_PASSWORD", password, "the password in the "+role+"'s "+key+", as it is written there")
			})
		}
	}
}

// add returns a reference to a new variable.
func (s *secrets) add(name, value, description string) string {
	for s.find(name) != nil {
		name += "_2"
	}
	*s = append(*s, secret{name, expand(value), description})
	return "${" + name + "}"
}

func (s secrets) find(name string) *secret {
	if i := slices.IndexFunc(s, func(held secret) bool { return held.variable == name }); i >= 0 {
		return &s[i]
	}
	return nil
}

// expand gives a value as the loader would, except that it keeps what only looks like a variable.
func expand(value string) string {
	return variableOrEscape.ReplaceAllStringFunc(value, func(found string) string {
		if found == "$${" {
			return "${"
		}
		if value, set := os.LookupEnv(found[2 : len(found)-1]); set {
			return value
		}
		return found
	})
}

// isSecret takes more for secret than logs do, since a config is copied and committed.
func isSecret(key, value string) bool {
	return config.IsSecret(key) || strings.Contains(value, "PRIVATE KEY-----") ||
		strings.HasSuffix(key, "access-key-id") || key == "aws_access_key_id" ||
		strings.HasPrefix(key, "header.") && !plainHeader.MatchString(key)
}

func isHidden(key, value string) bool {
	if _, clientSecret, hasID := strings.Cut(value, ":"); hasID && key == "credential" {
		value = clientSecret
	}
	return hiddenAlready.MatchString(value)
}

// passwordsIn returns the secrets inside a value, such as a URI, that are not variables.
func passwordsIn(value string) (passwords []string) {
	config.ReplacePasswords(value, func(password string) string {
		if !hiddenAlready.MatchString(password) {
			passwords = append(passwords, password)
		}
		return password
	})
	return passwords
}

// canCutOut reports whether it is certain where a value's password starts and ends. If not, all of the value is hidden.
func canCutOut(value string, passwords []string) bool {
	return len(passwords) == 0 ||
		len(passwords) == 1 && !strings.ContainsAny(passwords[0], "/?") && !strings.ContainsAny(value, " \t;")
}

func variableName(role, key string) string {
	return notInVariables.ReplaceAllString(strings.ToUpper(role+"_"+key), "_")
}

// parse loads a config's text, and notes the variables that it names.
func parse(path string, text []byte, secrets secrets) (d *Draft, err error) {
	d = &Draft{Text: text}
	d.Config, err = config.Parse(path, text, func(name string) (string, bool) {
		value, set := os.LookupEnv(name)
		v := Variable{Name: name, Set: set}
		held := secrets.find(name)
		if held != nil {
			v.Holds, v.Differs = held.description, set && strings.TrimRight(value, "\r\n") != held.value
		}
		if !slices.Contains(d.Variables, v) {
			d.Variables = append(d.Variables, v)
		}
		switch {
		case set:
			return value, true
		case held != nil:
			return held.value, true
		}
		return name, true
	})
	return d, err
}

// NeedsUnknown reports whether a section of Config names one of the Unknown variables.
func (d *Draft) NeedsUnknown(section config.Properties) bool {
	for _, value := range section {
		if slices.ContainsFunc(d.Unknown(), func(name string) bool { return strings.Contains(value, name) }) {
			return true
		}
	}
	return false
}
