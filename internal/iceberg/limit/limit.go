// Package limit says how large an input may be before icemirror refuses to hold it in memory.
//
// The limits suit a process that has 1 GiB, and grow in step with GOMEMLIMIT above that.
// Input that is past one may be sound, so a refusal is never evidence of damage or of loss.
package limit

import (
	"errors"
	"fmt"
	"math"
	"runtime/debug"
)

const (
	mib = 1 << 20
	gib = 1 << 30
)

// Limit bounds one kind of input. docs/reference/limits.md lists them.
type Limit struct {
	// subject starts the sentence of a refusal.
	subject string
	// perGiB is the limit in MiB for each GiB of memory.
	perGiB int64
}

// What is held whole. Metadata and replies are as large as any file, since they are often the same bytes.
var (
	File     = Limit{"the file", 128}
	Metadata = Limit{"the metadata", 128}
	Reply    = Limit{"the catalog's reply", 128}
)

// Parts of a file.
var (
	AvroHeader    = Limit{"the Avro header", 16}
	AvroBlock     = Limit{"an Avro block", 64}
	ParquetFooter = Limit{"the Parquet footer", 64}
	ParquetPage   = Limit{"a Parquet page", 128}
	ORCFooter     = Limit{"an ORC footer", 16}
	ORCDictionary = Limit{"an ORC dictionary", 64}
	PuffinFooter  = Limit{"the Puffin footer", 64}
	Vector        = Limit{"a deletion vector", 128}
	DeleteFooter  = Limit{"the Parquet footer of a position delete file", 16}
	DeletedRow    = Limit{"a deleted row", 16}
)

// What is kept of many records.
var (
	Entries         = Limit{"the list of the files that it names", 256}
	EqualityDeletes = Limit{"the set of one partition's equality deletes", 256}
)

// ErrExceeded is the cause of every refusal.
var ErrExceeded = errors.New("larger than the limit")

// memoryGiB is GOMEMLIMIT in whole GiB, and 1 if that is less or is not set.
func memoryGiB() int64 {
	given := debug.SetMemoryLimit(-1) // A negative value only asks.
	if given == math.MaxInt64 {
		return 1
	}
	return max(given/gib, 1)
}

// Bytes returns the largest size that is allowed.
func (l Limit) Bytes() int64 { return l.perGiB * mib * memoryGiB() }

// Check refuses a size that is past the limit.
func (l Limit) Check(size int64) error {
	// Asking the runtime takes a lock, which loops over rows are spared.
	if size <= l.perGiB*mib || size <= l.Bytes() {
		return nil
	}
	return l.refusal(size)
}

// Exceeded is the refusal of an input whose whole size is not known.
func (l Limit) Exceeded() error { return l.refusal(0) }

func (l Limit) refusal(size int64) error {
	suggested := max(2*memoryGiB(), size/(l.perGiB*mib)+1)
	return fmt.Errorf("%s is %w of %d MiB; "+
		"if it is sound, give icemirror more memory and set GOMEMLIMIT to match: GOMEMLIMIT=%dGiB allows %d MiB",
		l.subject, ErrExceeded, l.Bytes()/mib, suggested, suggested*l.perGiB)
}
