package rehearse

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/doctor"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/local"
	"github.com/icemirror/icemirror/internal/version"
)

const reportFormat = 1

// Report is what a rehearsal did, or would do. Its JSON is what the command prints and stores.
// It is no part of the chain that auditors check, since it says nothing of any real table.
type Report struct {
	replica.Outcome `json:"-"`

	Format int `json:"format"`
	// OK says that no step failed.
	OK           bool      `json:"ok"`
	DryRun       bool      `json:"dry_run,omitempty"`
	Started      time.Time `json:"started"`
	ToolVersion  string    `json:"tool_version"`
	ConfigDigest string    `json:"config_digest"`
	// Source and Replica are the throwaway table's two names, and Location is its folder at the source.
	Source   string `json:"table"`
	Replica  string `json:"replica"`
	Location string `json:"location,omitempty"`
	// Plan says, a sentence each, what is written and removed.
	Plan   []string         `json:"plan,omitempty"`
	Checks []doctor.Finding `json:"checks"`
	// LeftBehind is what could not be removed, each with the reason.
	LeftBehind []string `json:"left_behind,omitempty"`
	// Files are the copies of this report.
	Files []string `json:"reports,omitempty"`
}

func (r *rehearsal) newReport(cfg *config.Config, dryRun bool) *Report {
	return &Report{
		Format: reportFormat, OK: true, DryRun: dryRun, Started: time.Now(), ToolVersion: version.String(), ConfigDigest: cfg.Digest(),
		Source: r.table.Source.String(), Replica: r.table.Destination.String(), Checks: []doctor.Finding{},
	}
}

func (r *rehearsal) add(finding doctor.Finding) {
	report.Scrub(&finding, r.link.Redactor)
	r.report.Checks = append(r.report.Checks, finding)
	r.report.OK = r.report.OK && finding.Status != doctor.Failed
	if !r.report.DryRun {
		r.Tell(finding)
	}
}

func (r *rehearsal) reportOf(of id) string {
	return uri.Join(r.rehearsals(), string(of)+".json")
}

// publish stores the report, even of a rehearsal that was interrupted.
func (r *rehearsal) publish(ctx context.Context) error {
	if r.report.DryRun {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.Timeout)
	defer cancel()
	report.Scrub(r.report, r.link.Redactor)
	content, err := json.MarshalIndent(r.report, "", "  ")
	if err != nil {
		return err
	}
	var failure error
	write := func(files store.Store, path string) {
		if err := store.Create(ctx, files, path, content); err != nil {
			failure = errors.Join(failure, fmt.Errorf("the report was not stored: %w", err))
		} else {
			r.report.Files = append(r.report.Files, path)
		}
	}
	if r.ReportDir != "" {
		write(local.New(), filepath.Join(r.ReportDir, string(r.id)+".json"))
	}
	write(r.link.Destination.Store, r.reportOf(r.id))
	return failure
}
