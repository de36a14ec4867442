package rehearse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/doctor"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
)

// policy is the name of a file in deploy/policies.
type policy string

const (
	replicator      policy = "replicator"
	auditor         policy = "auditor"
	driller         policy = "driller"
	promoter        policy = "promoter"
	failbacker      policy = "failback"
	pruner          policy = "pruner"
	sourceReader    policy = "source-reader"
	sourceFailback  policy = "source-failback"
	sourceRehearsal policy = "source-rehearsal"
)

// withFix is an error with the advice that a finding gives for it.
type withFix struct {
	error
	fix string
}

// limit is an error that gives a warning: the set-up cannot do this whatever its rights, and a recovery does not need it.
type limit withFix

func whyStopped(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return withFix{fmt.Errorf("the steps took over %s", stepsTimeout), "check the network to both sides, and transfer.bandwidth"}
	}
	return withFix{errors.New("the rehearsal was interrupted"), "run it again, and let it end"}
}

// denials are the storage calls that were refused. Results hold errors only as text, which does not tell the side or the right.
type denials struct {
	mu    sync.Mutex
	calls []denial
}

type denial struct {
	side side
	observe.Call
}

func (d *denials) note(on string, call observe.Call) {
	if errors.Is(call.Err, store.ErrDenied) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.calls = append(d.calls, denial{side(on), call})
	}
}

// causeOf returns the denied call whose text is in an error. The commands got by without the others.
func (d *denials) causeOf(err error) (denial, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, call := range slices.Backward(d.calls) {
		if strings.Contains(err.Error(), call.Err.Error()) {
			return call, true
		}
	}
	return denial{}, false
}

// right names what was denied, and the policy that allows it. By default that is the step's own policy.
func (d denial) right(ofStep policy) (string, policy) {
	reader, writer, deleter := ofStep, ofStep, pruner
	if ofStep == driller {
		deleter = driller
	}
	if d.side == source {
		reader, writer, deleter = sourceReader, sourceFailback, sourceRehearsal
	}
	switch d.Op {
	case observe.Open, observe.Stat:
		return "read files (on S3, s3:GetObject)", reader
	case observe.List, observe.Folders:
		return "list files (on S3, s3:ListBucket)", reader
	case observe.Abort:
		return "discard an unfinished upload (on S3, s3:AbortMultipartUpload)", writer
	case observe.AbortUploads:
		return "find and discard unfinished uploads (on S3, s3:ListBucketMultipartUploads and s3:AbortMultipartUpload)", deleter
	case observe.Delete:
		return "delete files (on S3, s3:DeleteObject)", deleter
	}
	return "write files (on S3, s3:PutObject)", writer
}

// noteWarnings keeps those that tell of a denial. The others are what a rehearsal is bound to cause.
func (r *rehearsal) noteWarnings(warnings []string) {
	for _, warning := range warnings {
		if strings.Contains(warning, catalog.ErrDenied.Error()) {
			r.deniedWarnings = append(r.deniedWarnings, warning)
		}
	}
}

// mentions stands in for errors.Is, since a command's result keeps only the text of its error.
func mentions(err, cause error) bool { return strings.Contains(err.Error(), cause.Error()) }

// addOutcome reports how a step ended.
func (r *rehearsal) addOutcome(s step, detail string, err error) {
	finding := doctor.Finding{Check: s.name, Status: doctor.OK, Detail: detail}
	known, isLimit := errors.AsType[limit](err)
	switch {
	case isLimit:
		finding.Status, finding.Detail, finding.Fix = doctor.Warning, err.Error(), known.fix
	case err != nil:
		finding.Status, finding.Detail, finding.Fix = doctor.Failed, err.Error(), r.fixFor(s.policy, err)
	case len(r.deniedWarnings) > 0:
		warnings := strings.Join(distinct(r.deniedWarnings), "; ")
		finding.Status = doctor.Warning
		finding.Detail += "; but " + warnings
		finding.Fix = r.fixFor(s.policy, errors.New(warnings))
	}
	r.deniedWarnings = nil
	r.add(finding)
}

func (r *rehearsal) fixFor(needed policy, err error) string {
	if known, ok := errors.AsType[withFix](err); ok {
		return known.fix
	}
	if denied, ok := r.denials.causeOf(err); ok {
		right, granted := denied.right(needed)
		return fmt.Sprintf("allow the credentials of %s.storage to %s, as the policy %s does; see docs/reference/rights.md",
			denied.side, right, granted)
	}
	switch {
	case mentions(err, catalog.ErrDenied):
		return "check the login of the catalog that refused, " +
			"and give it the grants that docs/reference/rights.md lists for " + string(needed)
	case errors.Is(err, context.DeadlineExceeded), mentions(err, store.ErrTransient):
		return "check that side's address and region, and the network and proxy; if it is only slow, raise --timeout"
	case mentions(err, catalog.ErrUnsupported):
		return "this catalog cannot do the step; do as the message says, or choose a catalog that docs/reference/support.md lists for it"
	}
	return "do as the message says; `icemirror doctor` checks each setting by itself, and -v logs what the step did"
}
