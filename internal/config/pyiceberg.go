package config

import (
	"errors"
	"reflect"
	"strings"
)

// ParsePyIceberg returns the catalogs of a .pyiceberg.yaml by name, and the one that it names as its default, if any.
// Values are as typed. Every error is an *Error.
func ParsePyIceberg(path string, text []byte) (catalogs map[string]Properties, preferred string, err error) {
	l := newLoader(path, needPyIceberg)
	if catalogs, preferred, err = l.decodePyIceberg(text); err != nil && !errors.Is(err, errEmpty) {
		return nil, "", l.located(err)
	}
	return catalogs, preferred, nil
}

func (l *loader) decodePyIceberg(text []byte) (catalogs map[string]Properties, preferred string, err error) {
	root, err := l.parse(text)
	if err != nil {
		return nil, "", err
	}
	sections, err := l.entries(root, "")
	if err != nil {
		return nil, "", err
	}
	for _, section := range sections {
		switch strings.ToLower(section.key) {
		case "default-catalog":
			preferred = section.value.Value
		case "catalog":
			if err := l.decode(section.value, reflect.ValueOf(&catalogs).Elem(), "catalog"); err != nil {
				return nil, "", err
			}
		}
	}
	return catalogs, preferred, nil
}
