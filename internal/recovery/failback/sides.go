package failback

import "regexp"

// direction says which of the config's sides a pass reads, and which it writes. A pass calls what it
// reads the source and what it writes the destination, which misleads when it copies the other way.
type direction struct{ fromSource, toSource bool }

var backward = direction{toSource: true}

// sideInPass matches the phrases in which a pass names a side. Catalogs and keys know their true side, and word it otherwise.
var sideInPass = regexp.MustCompile(`\b(at the |read the )(source|destination)(: | has SHA|'s metadata)|` +
	`\b(the )(source)( lacks |'s [^ ]*/)`)

func (d direction) reword(text string) string {
	return sideInPass.ReplaceAllStringFunc(text, func(phrase string) string {
		parts := sideInPass.FindStringSubmatch(phrase)
		before, side, after := parts[1]+parts[4], parts[2]+parts[5], parts[3]+parts[6]
		if side == "source" && d.fromSource || side == "destination" && d.toSource {
			return before + "source" + after
		}
		return before + "destination" + after
	})
}

// blame names the config's sides in an error of a pass. It passes nil through.
func (d direction) blame(err error) error {
	if err == nil {
		return nil
	}
	return reworded{err, d.reword(err.Error())}
}

type reworded struct {
	cause error
	text  string
}

func (e reworded) Error() string { return e.text }
func (e reworded) Unwrap() error { return e.cause }
