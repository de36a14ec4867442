package scan

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/url"
	"regexp"
	"strings"

	"github.com/twmb/avro/ocf"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
)

// iceberg-go 0.7 names new files through net/url, so a table in "/srv/my data" would
// have them written to "/srv/my%20data". It is given such a folder in hexadecimal,
// and the true name is put back in all that it writes.
const aliasScheme = "icemirror-alias://"

var aliasInJSON = regexp.MustCompile(`"` + aliasScheme + `[0-9a-f]+`)

func alias(folder string) string {
	if parsed, err := url.Parse(folder); err == nil && parsed.JoinPath("file").String() == uri.Join(folder, "file") {
		return folder
	}
	return aliasScheme + hex.EncodeToString([]byte(strings.TrimSuffix(folder, "/")))
}

func unalias(path string) string {
	rest, aliased := strings.CutPrefix(path, aliasScheme)
	if !aliased {
		return path
	}
	digits, _, _ := strings.Cut(rest, "/")
	folder, err := hex.DecodeString(digits)
	if err != nil {
		return path
	}
	return string(folder) + rest[len(digits):]
}

func unaliasJSON(text []byte) []byte {
	return aliasInJSON.ReplaceAllFunc(text, func(found []byte) []byte {
		quoted, _ := json.Marshal(unalias(string(found[1:])))
		return quoted[:len(quoted)-1]
	})
}

// unaliasAvro puts true paths and keys in a manifest or a manifest list, and passes other files on.
func (f *files) unaliasAvro(path string, file []byte) ([]byte, error) {
	if !strings.HasPrefix(path, aliasScheme) && !f.encrypted || !strings.HasSuffix(path, ".avro") {
		return file, nil
	}
	r, err := ocf.NewReader(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	header := maps.Clone(r.Metadata())
	schema := string(header["avro.schema"])
	maps.DeleteFunc(header, func(key string, _ []byte) bool { return strings.HasPrefix(key, "avro.") })
	var out bytes.Buffer
	w, err := ocf.NewWriter(&out, r.Schema(), ocf.WithSchema(schema), ocf.WithMetadata(header))
	if err != nil {
		return nil, err
	}
	for err == nil {
		// The partition's type differs from table to table.
		var record map[string]any
		if err = r.Decode(&record); err == nil {
			f.unaliasRecord(record)
			f.addKey(record)
			err = w.Encode(record)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	err = cmp.Or(err, w.Close())
	return out.Bytes(), err
}

func (f *files) unaliasRecord(record map[string]any) {
	if path, ok := record["manifest_path"].(string); ok {
		record["manifest_path"] = unalias(path)
		if size, ours := f.writtenSize(unalias(path)); ours {
			record["manifest_length"] = size
		}
	}
	if file, ok := record["data_file"].(map[string]any); ok {
		if path, ok := file["file_path"].(string); ok {
			file["file_path"] = unalias(path)
		}
	}
}
