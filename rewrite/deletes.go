package rewrite

import (
	"errors"
	"fmt"
	"io"

	"github.com/icemirror/icemirror/rewrite/internal/posdelete"
	"github.com/icemirror/icemirror/rewrite/internal/puffin"
)

// Deletes rewrites a position delete file or a file of deletion vectors, whose
// true size must be given. Memory does not grow with the file: one too large to
// sort in memory is read more than once. After an error, discard what dst received.
func Deletes(dst io.Writer, src io.ReaderAt, size int64, kind Kind, paths Paths) (DeleteFile, error) {
	in, out := &input{src: src, size: size}, &output{dst: dst}
	var written posdelete.Written
	var vectors map[int64]int64
	var err error
	format := formatParquet
	switch kind {
	case ParquetDeletes:
		written, err = posdelete.Parquet(out, in, size, paths.Copied)
	case ORCDeletes:
		written, err = posdelete.ORC(out, in, size, paths.Copied)
	case AvroDeletes:
		format = formatAvro
		written, err = posdelete.Avro(out, in, size, paths.Copied)
	case DeletionVectors:
		format = formatPuffin
		vectors, err = puffin.Rewrite(out, in, size, paths.Copied)
	default:
		err = fmt.Errorf("a file of kind %d is not one to rewrite", kind)
	}
	// Decoders may report a failed read as damage, and callers retry only the first.
	switch {
	case errors.Is(in.err, io.EOF):
		return DeleteFile{}, fmt.Errorf("the delete file is shorter than %d bytes: %w", size, io.ErrUnexpectedEOF)
	case in.err != nil:
		return DeleteFile{}, fmt.Errorf("reading the delete file: %w", in.err)
	case out.err != nil:
		return DeleteFile{}, fmt.Errorf("writing the delete file: %w", out.err)
	case err != nil:
		return DeleteFile{}, err
	}
	return DeleteFile{
		Size: out.size, Format: format,
		ColumnSizes: written.ColumnSizes, SplitOffsets: written.SplitOffsets,
		LowerPath: written.LowerPath, UpperPath: written.UpperPath, Vectors: vectors,
	}, nil
}

// input remembers a read that failed, and asks for nothing outside the file.
type input struct {
	src  io.ReaderAt
	size int64
	err  error
}

func (in *input) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || offset >= in.size {
		return 0, io.EOF
	}
	want := int(min(int64(len(p)), in.size-offset))
	n, err := in.src.ReadAt(p[:want], offset)
	switch {
	case n < want:
		in.err = err
		return n, err
	case n < len(p):
		return n, io.EOF
	}
	return n, nil
}

// output counts bytes, remembers a write that failed, and keeps encoders from closing dst.
type output struct {
	dst  io.Writer
	size int64
	err  error
}

func (out *output) Write(p []byte) (int, error) {
	n, err := out.dst.Write(p)
	out.size += int64(n)
	if err != nil {
		out.err = err
	}
	return n, err
}
