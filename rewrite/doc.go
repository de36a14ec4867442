// Package rewrite changes the paths in an Iceberg table's files, and what must
// follow from them: lengths, offsets and path bounds. All else keeps its bytes,
// including fields that this package has never heard of.
//
// It opens no file and no connection, and equal input gives equal output. A
// parent records the sizes of its children, so work from the bottom up:
// [Deletes], [Manifest], [ManifestList], and [Metadata] last.
//
// Input is refused past limits that suit a process with 1 GiB of memory.
// They grow in step with GOMEMLIMIT above that.
package rewrite
