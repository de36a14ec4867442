// Package policies lets `icemirror init` print the access policies in this folder. It is not part of the promised API.
package policies

import "embed"

// Files has a folder for each cloud.
//
//go:embed aws azure gcp minio
var Files embed.FS
