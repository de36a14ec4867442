package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

var errDamagedRecord = errors.New("a record does not match the file's schema: the file is damaged")

// Record holds one record at a time as the encoded bytes of its fields, so that
// changing some leaves the others exactly as their writer made them.
type Record struct {
	fields  []field
	values  [][]byte
	scratch []byte
	// present, for the tag of a nullable record that was flattened, is the branch it must have.
	present map[int]int64
	err     error
}

// Slot is a field of a Record. Reading an absent one gives null, and changing it does nothing.
type Slot struct {
	index int
	typ   *Type
	// Branches of a nullable field, or -1.
	valueBranch, nullBranch int64
}

// NewRecord prepares to read records of a type. The fields of the nested records
// named in flatten are found as if they were its own.
func NewRecord(t *Type, flatten ...ID) *Record {
	r := &Record{present: map[int]int64{}}
	if t.kind != record || t.isEmpty() {
		r.err = errors.New("the Avro schema is not a record with fields")
	}
	for _, f := range t.fields {
		inner := unwrap(f.typ)
		if inner.typ.kind != record || !slices.ContainsFunc(flatten, f.is) {
			r.fields = append(r.fields, f)
			continue
		}
		if inner.valueBranch >= 0 {
			r.present[len(r.fields)] = inner.valueBranch
			r.fields = append(r.fields, field{typ: primitives["long"]})
		}
		r.fields = append(r.fields, inner.typ.fields...)
	}
	if len(r.fields) > maxFields {
		r.err = fmt.Errorf("the Avro schema has more fields than the limit of %d", maxFields)
	}
	r.values = make([][]byte, len(r.fields))
	return r
}

// maxFields bounds the work per record. Fields of nested records do not count.
const maxFields = 1000

// unwrap looks through a union of one type and, perhaps, null.
func unwrap(t *Type) Slot {
	plain := Slot{typ: t, valueBranch: -1, nullBranch: -1}
	if t.kind != union {
		return plain
	}
	slot := plain
	for i, branch := range t.parts {
		switch {
		case branch.kind == null && slot.nullBranch < 0:
			slot.nullBranch = int64(i)
		case branch.kind != null && slot.valueBranch < 0:
			slot.typ, slot.valueBranch = branch, int64(i)
		default:
			return plain
		}
	}
	return slot
}

// Err reports a field that was required and is missing, or that has the wrong kind.
func (r *Record) Err() error { return r.err }

// Optional finds a field that the schema may lack.
func (r *Record) Optional(id ID, kind Kind) Slot {
	index := slices.IndexFunc(r.fields, func(f field) bool { return id.NameFirst && f.id.Name == id.Name })
	if index < 0 {
		index = slices.IndexFunc(r.fields, func(f field) bool { return f.is(id) })
	}
	if index < 0 || r.fields[index].typ.kind == null {
		return Slot{}
	}
	slot := unwrap(r.fields[index].typ)
	slot.index = index
	if slot.typ.kind != kind {
		r.refuse(id, "has an unexpected type")
		return Slot{}
	}
	return slot
}

// Required finds a field that the schema must have. Its values may still be null.
func (r *Record) Required(id ID, kind Kind) Slot {
	slot := r.Optional(id, kind)
	if slot.typ == nil {
		r.refuse(id, "is missing")
	}
	return slot
}

func (r *Record) refuse(id ID, why string) {
	if r.err == nil {
		r.err = fmt.Errorf("the field %s (id %d) %s in the Avro schema", id.Name, id.Number, why)
	}
}

// Read takes the record at the start of buf, which must not change while it is in use.
func (r *Record) Read(buf []byte) (rest []byte, err error) {
	r.scratch = r.scratch[:0]
	at := 0
	for i := range r.fields {
		end := r.fields[i].typ.skip(buf, at)
		if end == bad {
			return nil, errDamagedRecord
		}
		r.values[i], at = buf[at:end], end
	}
	for index, want := range r.present {
		if branch, _ := readLong(r.values[index], 0); branch != want {
			return nil, errDamagedRecord
		}
	}
	return buf[at:], nil
}

// AppendTo encodes the record.
func (r *Record) AppendTo(buf []byte) []byte {
	for _, value := range r.values {
		buf = append(buf, value...)
	}
	return buf
}

// encoded returns a value without its union tag, or nil for null.
func (r *Record) encoded(s Slot) []byte {
	if s.typ == nil {
		return nil
	}
	value := r.values[s.index]
	if s.valueBranch < 0 {
		return value
	}
	if branch, start := readLong(value, 0); branch == s.valueBranch {
		return value[start:]
	}
	return nil
}

// Long returns a number, or zero and false for null.
func (r *Record) Long(s Slot) (value int64, ok bool) {
	value, next := readLong(r.encoded(s), 0)
	return value, next != bad
}

// Bytes returns the content of a string or of bytes, or nil for null.
func (r *Record) Bytes(s Slot) []byte {
	value := r.encoded(s)
	if start := skipLong(value, 0); start != bad {
		return value[start:]
	}
	return nil
}

// set gives a field a number followed by some bytes, which is how every kind of slot is encoded.
func (r *Record) set(s Slot, head int64, tail string) {
	if s.typ == nil {
		return
	}
	start := len(r.scratch)
	if s.valueBranch >= 0 {
		r.scratch = binary.AppendVarint(r.scratch, s.valueBranch)
	}
	r.scratch = append(binary.AppendVarint(r.scratch, head), tail...)
	r.values[s.index] = r.scratch[start:]
}

// SetLong changes a number.
func (r *Record) SetLong(s Slot, value int64) { r.set(s, value, "") }

// SetBytes changes a string or bytes.
func (r *Record) SetBytes(s Slot, value string) { r.set(s, int64(len(value)), value) }
