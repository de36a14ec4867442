package config

import (
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
)

var lockModes = []string{"compliance", "governance"}

// Lock has the destination's files locked against deletion. It is off if Period is zero.
type Lock struct {
	// The kind of lock. Nobody can end one of `compliance` early, and an administrator can end one of `governance`.
	Mode string `yaml:"mode"`
	// How long, at the least, every lock has still to run. Give the time that you need to notice an attack, as in `30d`.
	Period time.Duration `yaml:"period"`
}

// IsOn reports whether locks are asked for.
func (l Lock) IsOn() bool { return l.Period > 0 }

func (l *loader) checkLock() error {
	switch lock := l.config.Destination.Lock; {
	case lock == Lock{}:
		return nil
	case !slices.Contains(lockModes, lock.Mode):
		return l.fault("destination.lock.mode", "must be compliance, whose locks nobody can end early, or governance")
	case lock.Period < time.Second:
		return l.fault("destination.lock.period", "must be at least 1s; give the time that you need to notice an attack, as in 30d")
	case uri.Parse(l.config.Destination.Warehouse).Scheme == uri.File:
		return l.fault("destination.lock", "needs a warehouse in S3, GCS or Azure; local disk has no locks")
	}
	return nil
}
