package report

import (
	"reflect"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/config"
)

// Scrub hides secrets in all the text of a report or a result, and puts its times in UTC.
// It goes by reflection so that a field added later cannot be forgotten.
func Scrub[T any](value *T, redactor *config.Redactor) { scrub(reflect.ValueOf(value), redactor) }

func scrub(v reflect.Value, redactor *config.Redactor) {
	switch {
	case !v.CanInterface():
		// An unexported field is never shown.
	case v.Type() == reflect.TypeFor[string]():
		// Callers may share their slices between reports, so only what changes is written.
		if clean := strings.ToValidUTF8(redactor.Redact(v.String()), "\uFFFD"); clean != v.String() {
			v.SetString(clean)
		}
	case v.Type() == reflect.TypeFor[time.Time]():
		at := v.Addr().Interface().(*time.Time)
		*at = at.UTC()
	case v.Kind() == reflect.Pointer && !v.IsNil():
		scrub(v.Elem(), redactor)
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			scrub(v.Index(i), redactor)
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			scrub(v.Field(i), redactor)
		}
	}
}
