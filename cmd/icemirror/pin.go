package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
)

type pinOutput = app.Output[*recovery.Pinning]

func newPin(g *globals) *cobra.Command {
	var flags commandFlags
	var pinner recovery.Pinner
	var until string
	cmd := &cobra.Command{
		Use:   "pin TABLE --point ID --name NAME --reason TEXT",
		Short: "Put a legal hold on a recovery point",
		Long: `Pin keeps a recovery point from every prune, erasure and retirement. It ends only
by "icemirror release TABLE --pin NAME", or at the time given with --until.
"icemirror restore TABLE" lists the points and their ids.

Pinning again under the same name can put the end off. It never moves or shortens
a pin. Pin needs only the destination, and asks no question.`,
		Example: examples(`
# Keep a point until a date has passed
icemirror pin sales.orders --point 3f9a1c0b77e2 --name case-4711 --reason 'notice of 2 March' --until 2031-03-02`),
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: g.completeTables,
		RunE: func(cmd *cobra.Command, tables []string) (err error) {
			if pinner.Point == "" || pinner.Name == "" || strings.TrimSpace(flags.reason) == "" {
				return usageError{errors.New("a pin needs --point, --name and --reason")}
			}
			if err := replica.CheckPinName(pinner.Name); err != nil {
				return usageError{fmt.Errorf("--name: %w", err)}
			}
			if cmd.Flags().Changed("until") {
				if pinner.Until, err = parseUntil(until, time.Now()); err != nil {
					return usageError{fmt.Errorf("--until: %w", err)}
				}
			}
			return g.atDestination(cmd, func(link *app.Link) error {
				pinner.Reason = link.Redactor.Redact(strings.TrimSpace(flags.reason))
				return carryOut(cmd, link, link.Pin(pinner), tables, view[*recovery.Pinning]{flags, g.json, "", describePin})
			})
		},
	}
	flags.registerForRoles(cmd)
	cmd.Flags().StringVar(&pinner.Point, "point", "", "the recovery point's `ID`")
	cmd.Flags().StringVar(&pinner.Name, "name", "", "the `NAME` by which the pin is released")
	cmd.Flags().StringVar(&until, "until", "", "end the pin at this `TIME`, after this date in UTC, or after a length of time such as 90d")
	return cmd
}

// parseUntil takes a date to its end, so that a hold never ends before the day that was named has.
func parseUntil(text string, now time.Time) (until time.Time, _ error) {
	if at, err := time.Parse(time.RFC3339Nano, text); err == nil {
		until = at
	} else if date, err := time.Parse(time.DateOnly, text); err == nil {
		until = date.AddDate(0, 0, 1)
	} else if length, err := config.ParseDuration(text); err == nil {
		until = now.Add(length)
	} else {
		return until, errors.New("give a time with its zone, as in 2031-03-01T14:00:00Z, a date, or a length of time such as 90d")
	}
	until = until.UTC()
	if !until.After(now) {
		return until, fmt.Errorf("%s is not in the future", text)
	}
	if until.After(recovery.Newest) {
		return until, errors.New("that is too far off; leave it out for a pin with no end")
	}
	return until, nil
}

func describePin(output pinOutput, typed commandLine) *page {
	p := &page{next: nextStep{"Next, to see the pin beside its point", typed.forSame("restore")}}
	for _, table := range output.Tables {
		e := entryOf(table.Outcome, output.DryRun)
		if table.Point != "" {
			e.say("", fmt.Sprintf("%s keeps the point %s, committed at %s, %s",
				table.Name, table.Point, replica.Stamp(table.Committed), table.Ends()))
		}
		e.warn("warning: ", table.Warnings...)
		p.add(e)
	}
	return p
}
