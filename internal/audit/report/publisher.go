package report

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/local"
	"github.com/icemirror/icemirror/internal/version"
)

const (
	// publishTimeout is how long the destination gets to take a report.
	publishTimeout = time.Minute
	// cancelGrace is how much longer it gets once the run is cancelled.
	cancelGrace = 5 * time.Second
)

// Publisher signs reports and adds them to a warehouse's chain. It is safe for concurrent use.
type Publisher struct {
	chain        Chain
	dir          string
	key          ed25519.PrivateKey
	configDigest string
	redactor     *config.Redactor
	partBytes    int
}

// NewPublisher takes the warehouse, the signing key and the secrets from a config.
// If dir is not empty, reports go to that local folder too. Call it before the
// work starts: it makes no request, and a bad key file is an ErrKey.
func NewPublisher(cfg *config.Config, destination store.Store, dir string) (*Publisher, error) {
	p := &Publisher{
		chain: Chain{destination, cfg.Destination.Warehouse}, configDigest: cfg.Digest(), redactor: cfg.Redactor(), partBytes: partBytes,
	}
	var err error
	if cfg.SigningKey != "" {
		if p.key, err = loadPrivateKey(cfg.SigningKey); err != nil {
			return nil, err
		}
	}
	if dir != "" {
		if p.dir, err = localFolder(dir); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func localFolder(dir string) (string, error) {
	if strings.Contains(dir, "://") {
		return "", fmt.Errorf("--report takes a folder on local disk, not %s; reports always go to the destination too", dir)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", fmt.Errorf("make the folder for reports: %w", err)
	}
	return filepath.Abs(dir)
}

// Location is where a report's files are. Signature is empty if it is unsigned.
type Location struct {
	JSON      string `json:"json"`
	Page      string `json:"page"`
	Signature string `json:"signature,omitempty"`
}

// Published says where a report went. A place that did not get it is zero.
type Published struct {
	// Number is 0 for a report outside the chain.
	Number      int64    `json:"number"`
	SHA256      string   `json:"sha256,omitempty"`
	Signed      bool     `json:"signed"`
	Destination Location `json:"destination,omitzero"`
	Local       Location `json:"local,omitzero"`
}

// Page is the copy of the page that is easiest to open, or empty if there is none.
func (p Published) Page() string { return cmp.Or(p.Local.Page, p.Destination.Page) }

// Publish completes the report in place, with secrets hidden, and stores it, even
// if ctx is already cancelled. An error means that the destination or the local
// folder did not get it; the other may have, as the result shows.
//
// A run with too many tables for one file becomes several reports. The result and the seal are then the first one's.
func (p *Publisher) Publish(ctx context.Context, r *Report) (Published, error) {
	p.complete(r)
	parts, err := r.parts(p.partBytes)
	if err != nil {
		return Published{}, err
	}
	first, err := p.publishPart(ctx, parts[0])
	r.Seal = parts[0].Seal
	for _, part := range parts[1:] {
		if _, failure := p.publishPart(ctx, part); failure != nil && err == nil {
			err = fmt.Errorf("part %s: %w", part.Fact(PartLabel), failure)
		}
	}
	return first, err
}

func (p *Publisher) publishPart(ctx context.Context, r *Report) (Published, error) {
	made, at, err := p.seal(ctx, r, p.newestLocal())
	if made.json == nil {
		return Published{}, err
	}
	out := Published{Number: r.Seal.Number, SHA256: store.SHA256(made.json), Signed: r.Seal.Signed, Destination: at}
	if p.dir != "" {
		at, failure := made.write(context.WithoutCancel(ctx), local.New(), p.dir, made.name)
		if failure != nil {
			return out, errors.Join(err, fmt.Errorf("write the report to %s: %w", p.dir, failure))
		}
		out.Local = at
	}
	return out, err
}

// seal adds a complete report to the chain. If the destination does not take it, there are files and an error.
func (p *Publisher) seal(ctx context.Context, r *Report, localPrevious string) (files, Location, error) {
	made, at, err := p.appendToChain(ctx, r, localPrevious)
	if err == nil {
		return made, at, nil
	}
	made, failure := r.encode(Seal{LocalPrevious: localPrevious, Outside: p.redactor.Redact(err.Error())}, p.key)
	err = p.redactor.Error(fmt.Errorf("the report is outside the chain, because the destination did not take it: %w", err))
	return made, Location{}, cmp.Or(failure, err)
}

func (p *Publisher) complete(r *Report) {
	r.Format = format
	r.ToolVersion = version.String()
	r.ConfigDigest = p.configDigest
	r.Warehouse = p.chain.Warehouse
	r.Ended = cmp.Or(r.Ended, time.Now())
	r.Started = cmp.Or(r.Started, r.Ended)
	r.Conclude()
	Scrub(r, p.redactor)
}

// newestLocal names the last report of a chain in the local folder. If that cannot be read, the write will say why.
func (p *Publisher) newestLocal() (newest string) {
	entries, _ := os.ReadDir(p.dir)
	for _, entry := range entries {
		name, isJSON := strings.CutSuffix(entry.Name(), jsonSuffix)
		if isJSON && reportName.MatchString(name) && numberOf(entry.Name()) > 0 {
			newest = name
		}
	}
	return newest
}

// appendToChain stores the report under the next free number.
func (p *Publisher) appendToChain(run context.Context, r *Report, localPrevious string) (files, Location, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(run), publishTimeout)
	defer cancel()
	stop := context.AfterFunc(run, func() { time.AfterFunc(cancelGrace, cancel) })
	defer stop()

	index, err := p.chain.storedIndex(ctx)
	if err != nil {
		return files{}, Location{}, err
	}
	for {
		newest, digest, err := p.chain.newest(ctx, index)
		if err != nil {
			return files{}, Location{}, err
		}
		made, err := r.encode(Seal{Number: newest + 1, Previous: digest, LocalPrevious: localPrevious}, p.key)
		if err != nil {
			return files{}, Location{}, err
		}
		at, err := p.chain.store(ctx, made, r.Seal.Number)
		if err == nil {
			// An index that is still behind is saved as far as it got, and the next publisher goes on from there.
			if index.Head == newest {
				index.add(r.Seal.Number, store.SHA256(made.json), r)
			}
			p.chain.save(ctx, index)
		}
		if !errors.Is(err, store.ErrExists) {
			return made, at, err
		}
		// Another publisher took the number. What stays for want of the right to delete does no harm.
		_ = p.chain.Store.Delete(ctx, at.Page)
		if at.Signature != "" {
			_ = p.chain.Store.Delete(ctx, at.Signature)
		}
	}
}
