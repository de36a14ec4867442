package jsonscan

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

const sample = ` {"a" : [1, -0.5e+3, 2E-1, true, false, null, {}, []], "b\u00e9\n": {"c": "x \"y\" \\", "é": ""}, "a\/": 10 } `

// tree reads a value through every method.
func tree(s *Scanner) any {
	switch s.Peek() {
	case '{':
		object := map[string]any{}
		for key := range s.Members() {
			object[string(key)] = tree(s)
		}
		return object
	case '[':
		list := []any{}
		for range s.Items() {
			list = append(list, tree(s))
		}
		return list
	case '"':
		return s.Text()
	}
	value, _ := standardTree(s.Raw())
	return value
}

func standardTree(text []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

func expectAgreement(t *testing.T, text []byte) {
	t.Helper()
	valid := json.Valid(text)
	skipping, reading := New(text), New(text)
	raw, got := skipping.Raw(), tree(reading)
	if (skipping.End() == nil) != valid || (reading.End() == nil) != valid {
		t.Fatalf("%.200q: valid is %v, but skipping gives %v, and reading %v", text, valid, skipping.End(), reading.End())
	}
	if !valid {
		return
	}
	if want, _ := standardTree(text); !reflect.DeepEqual(got, want) || !bytes.Equal(raw, bytes.TrimSpace(text)) {
		t.Fatalf("%.200q: got %#v and %q, want %#v", text, got, raw, want)
	}
	var compact, compactSample bytes.Buffer
	if json.Compact(&compact, text) != nil || json.Compact(&compactSample, []byte(sample)) != nil {
		t.Fatal("valid JSON cannot be compacted")
	}
	if !SameTokens(text, compact.Bytes()) || SameTokens(text, []byte(sample)) != (compact.String() == compactSample.String()) {
		t.Fatalf("%.200q: SameTokens does not go by white space alone", text)
	}
}

func TestEveryEditOfOneByteIsJudgedAsEncodingJSONDoes(t *testing.T) {
	for i := range len(sample) {
		expectAgreement(t, []byte(sample[:i]))
		expectAgreement(t, []byte(sample[:i]+sample[i+1:]))
		for _, c := range []byte("\x00\x1f\x7f\xff \t\n\"\\/{}[],:-+.019eEuntx") {
			expectAgreement(t, append(append([]byte(sample[:i]), c), sample[i:]...))
			expectAgreement(t, append(append([]byte(sample[:i]), c), sample[i+1:]...))
		}
	}
}

func TestNestingIsLimitedAsInEncodingJSON(t *testing.T) {
	for _, depth := range []int{maxDepth, maxDepth + 1} {
		expectAgreement(t, []byte(strings.Repeat("[", depth)+strings.Repeat("]", depth)))
	}
}

func TestValuesThatTheLoopLeavesAreStillChecked(t *testing.T) {
	for text, valid := range map[string]bool{sample: true, `{"a":[1,]}`: false, `{"a":}`: false, `[]`: false, `null`: true} {
		s := New([]byte(text))
		for range s.Members() {
			s.Peek()
		}
		if err := s.End(); (err == nil) != valid {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func FuzzScanner(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(expectAgreement)
}
