package config

import (
	"cmp"
	"strings"
	"time"
)

// Hooks are the user's programs, each with its arguments, that run when writers must move. No shell reads them.
type Hooks struct {
	// A program and its arguments, to run after a promotion. No shell reads them.
	Promoted []string `yaml:"promoted"`
	// A program and its arguments, to run when writers must return to the source. No shell reads them.
	FailedBack []string `yaml:"failed-back"`
	// How long a hook may take.
	Timeout time.Duration `yaml:"timeout" default:"5m"`
}

func (l *loader) resolveHooks() error {
	return cmp.Or(l.resolveHook("hooks.promoted", l.config.Hooks.Promoted), l.resolveHook("hooks.failed-back", l.config.Hooks.FailedBack))
}

// resolveHook starts a relative path at the config's folder, since nobody knows from where a failover will be run.
// A bare name is left to the search of PATH.
func (l *loader) resolveHook(path string, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case strings.TrimSpace(args[0]) == "":
		return l.fault(path, "names no program; write it as [./repoint.sh, an-argument]")
	case !strings.Contains(args[0], "/"):
		return nil
	}
	return l.resolve(path, &args[0], l.localPath)
}
