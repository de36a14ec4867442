package main

import "github.com/icemirror/icemirror/cmd/icemirror/internal/startup"

// This is not in main, which tests do not call.
func init() { startup.End() }
