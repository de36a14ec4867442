package status

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
)

// Encode writes the report as a line of JSON, one table at a time. A large estate's would take 100 MiB at once.
func (r *Report) Encode(w io.Writer) error {
	frame := *r
	frame.Tables = []Table{}
	empty, err := json.Marshal(frame)
	if err != nil {
		return err
	}
	// The tables are the last field.
	const end = "]}"
	out := bufio.NewWriterSize(w, 64<<10)
	_, _ = out.Write(bytes.TrimSuffix(empty, []byte(end))) // Flush repeats any error.
	for i := range r.Tables {
		table, err := json.Marshal(&r.Tables[i])
		if err != nil {
			return err
		}
		if i > 0 {
			_ = out.WriteByte(',')
		}
		if _, err := out.Write(table); err != nil {
			return err
		}
	}
	_, _ = out.WriteString(end + "\n")
	return out.Flush()
}
