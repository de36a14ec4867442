// Package startup keeps the garbage collector off while the program's packages initialise.
//
// iceberg-go's table package parses Substrait's function definitions then, and allocates 32 MB
// on a heap so small that collecting it over and over takes a third of the start's CPU time.
// This package imports only the standard library, which puts its own initialisation before that.
package startup

import "runtime/debug"

var gcPercent = debug.SetGCPercent(-1)

// End turns the collector on again, as GOGC had it.
func End() { debug.SetGCPercent(gcPercent) }
