package main

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/draft"
	"github.com/icemirror/icemirror/internal/config/policy"
	"github.com/icemirror/icemirror/internal/doctor"
	"github.com/icemirror/icemirror/internal/replica"
)

type initOutput struct {
	Written []string        `json:"written"`
	LeftOut []draft.LeftOut `json:"left_out,omitempty"`
	Tables  []doctor.Entry  `json:"tables,omitempty"`
	// Unlisted says why Tables lacks some or all of the source's.
	Unlisted  string           `json:"unlisted,omitempty"`
	Policies  []policy.Policy  `json:"policies,omitempty"`
	Variables []draft.Variable `json:"variables,omitempty"`
	// Doctor is nil if a variable has no value.
	Doctor *doctorOutput `json:"doctor,omitempty"`
	Next   string        `json:"next"`
}

// initCommand is one run of init.
type initCommand struct {
	*globals
	request draft.Request
	doctor  doctor.Doctor
}

func newInit(g *globals) *cobra.Command {
	c := &initCommand{globals: g}
	var printSchema, printPolicies bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a config, by questions or flags",
		Long: `Init writes a commented config, a schema of it for editors, and a key that signs
reports. It shows the source's tables and the access policies that replication
needs, and runs doctor. On a terminal it asks for what the flags leave out.

It can take a side's settings from a .pyiceberg.yaml or from Spark's properties.
No secret is written or printed: the config names a variable in its place.

It overwrites nothing, and writes all of its files or none. Exit code 3 means
that they were written, and that doctor failed or could not run.`,
		Example: `  icemirror init
  icemirror init --source-from ~/.pyiceberg.yaml --warehouse s3://acme-dr/warehouse \
    --destination-catalog glue --destination glue.region=us-west-2
  icemirror init --print-policies`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case c.doctor.Timeout <= 0:
				return errNoTimeout
			case printSchema:
				_, err := cmd.OutOrStdout().Write(config.Schema)
				return err
			case printPolicies:
				return c.printAllPolicies(cmd)
			}
			input, isFile := cmd.InOrStdin().(*os.File)
			return c.run(cmd, isFile && term.IsTerminal(int(input.Fd())))
		},
	}
	registerSide(cmd, "source", &c.request.Source)
	registerSide(cmd, "destination", &c.request.Destination)
	flags := cmd.Flags()
	flags.StringVar(&c.request.Warehouse, "warehouse", "", "the `FOLDER` for the replicas")
	flags.StringArrayVar(&c.request.Tables, "tables", nil, "a table's name or a `PATTERN`; may be repeated (default all)")
	flags.StringVar(&c.request.SigningKey, "signing-key", "",
		"the key `FILE`, made unless it exists (default "+draft.DefaultSigningKey+" beside the config)")
	flags.DurationVar(&c.doctor.Timeout, "timeout", 10*time.Second, "how long each probe may take")
	flags.BoolVar(&printSchema, "print-schema", false, "only print the config's JSON Schema")
	flags.BoolVar(&printPolicies, "print-policies", false, "only print the access policies of every job, for a config that exists")
	cmd.MarkFlagsMutuallyExclusive("print-schema", "print-policies")
	return cmd
}

func registerSide(cmd *cobra.Command, role string, side *draft.Side) {
	flags := cmd.Flags()
	flags.StringVar(&side.From, role+"-from", "", "read the "+role+"'s settings from this .pyiceberg.yaml or Spark properties `FILE`")
	flags.StringVar(&side.Catalog, role+"-catalog", "", "the "+role+" catalog's `ADDRESS`, or its type: glue, s3tables or hadoop")
	flags.StringVar(&side.Name, role+"-name", "", "the `NAME` that engines call the "+role+" catalog by")
	flags.StringVar(&side.Endpoint, role+"-endpoint", "", "the `URL` of the "+role+"'s S3-compatible store")
	flags.StringArrayVar(&side.Settings, role, nil, "another catalog or storage `KEY=VALUE` of the "+role+"; may be repeated")
}

func (c *initCommand) run(cmd *cobra.Command, onTerminal bool) error {
	c.request.Path = c.config
	if err := checkConfigIsNew(c.config); err != nil {
		return err
	}
	prepare := c.prepare
	if onTerminal {
		prepare = c.prepareByQuestions
	}
	p, err := prepare(cmd)
	if err != nil {
		return err
	}
	output := initOutput{LeftOut: p.LeftOut, Tables: p.tables, Unlisted: p.whyUnlisted(), Variables: p.Variables}
	if output.Policies, err = policy.For(p.Config, p.sourceFiles(), policy.Replication); err != nil {
		return err
	}
	if output.Written, err = writeDraft(c.config, p.Draft); err != nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	if !c.json {
		printSetUp(cmd.OutOrStdout(), output, c.commandLine(cmd, "init --print-policies"))
	}
	if len(p.Unknown()) == 0 {
		checks, err := c.runDoctor(cmd, p.Config, c.doctor)
		if err != nil {
			// The exit code must say that the files were written.
			complain(cmd, c.config+" was written, but doctor did not finish: "+err.Error())
			return exitPartial
		}
		output.Doctor = &checks
	}
	var end error
	if output.Doctor != nil && output.Doctor.OK {
		output.Next = c.commandLine(cmd, "sync")
	} else {
		output.Next, end = c.commandLine(cmd, "doctor"), exitPartial
	}
	if c.json {
		return cmp.Or(printJSON(cmd, output), end)
	}
	printNextSteps(cmd.OutOrStdout(), output)
	return end
}

// commandLine is a command for the same config, ready to paste.
func (c *initCommand) commandLine(cmd *cobra.Command, command string) string {
	if cmd.Flags().Changed("config") {
		return "icemirror " + command + " -c " + replica.Argument(c.config)
	}
	return "icemirror " + command
}

func (c *initCommand) printAllPolicies(cmd *cobra.Command) error {
	d, err := draft.Read(c.config)
	if err != nil {
		return err
	}
	p, err := c.survey(cmd, d)
	if err != nil {
		return err
	}
	if p.listErr != nil {
		complain(cmd, "the policies may lack buckets, since the source could not be listed: "+p.whyUnlisted())
	}
	policies, err := policy.For(p.Config, p.sourceFiles(), policy.All)
	if err != nil {
		return err
	}
	if c.json {
		return printJSON(cmd, policiesOutput{append([]policy.Policy{}, policies...)})
	}
	printPolicies(cmd.OutOrStdout(), policies)
	return nil
}

type policiesOutput struct {
	Policies []policy.Policy `json:"policies"`
}
