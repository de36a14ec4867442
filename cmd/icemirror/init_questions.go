package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/draft"
)

// questions asks on stderr. Once it has an error, it asks nothing more.
type questions struct {
	cmd   *cobra.Command
	input *bufio.Reader
	err   error
}

// typeQuestions has, for each type of catalog, the setting that most need.
var typeQuestions = map[string]struct{ key, question string }{
	"glue":     {"glue.region", "Its region"},
	"s3tables": {"warehouse", "The table bucket's ARN"},
	"hadoop":   {"warehouse", "The folder that holds its namespaces"},
	"rest":     {"warehouse", "The server's name for the warehouse, if it has one"},
}

// prepareByQuestions asks for what the flags leave out. After a mistake it asks again, and offers the earlier answers.
func (c *initCommand) prepareByQuestions(cmd *cobra.Command) (prepared, error) {
	r := &c.request
	askSource, askDestination, askWarehouse := r.Source.IsEmpty(), r.Destination.IsEmpty(), r.Warehouse == ""
	askTables := len(r.Tables) == 0
	if !askSource && !askDestination && !askWarehouse {
		return c.prepare(cmd)
	}
	q := &questions{cmd: cmd, input: bufio.NewReader(cmd.InOrStdin())}
	cmd.PrintErrln("Enter takes the answer in brackets, and - clears it. Write a secret as ${NAME}, to name a variable.")
	for again := false; ; again = true {
		// The mistake may be in a flag.
		if askSource || again {
			q.askSide("source", &r.Source, "default")
		}
		if askDestination || again {
			q.askSide("destination", &r.Destination, nameOf(r.Source))
		}
		if askWarehouse || again {
			r.Warehouse = q.ask("\nThe folder for the replicas, as in s3://bucket/warehouse", r.Warehouse)
		}
		if q.err != nil {
			return prepared{}, q.err
		}
		askTables = askTables || again
		if askTables {
			r.Tables = nil
		}
		p, err := c.prepare(cmd)
		if err == nil && askTables {
			cmd.PrintErrln()
			printSourceTables(cmd.ErrOrStderr(), p.tables, p.whyUnlisted())
			p, err = c.askTables(q)
		}
		if q.err != nil || !isWrongAnswer(err) {
			return p, err
		}
		cmd.PrintErrf("\nThat does not work: %s\n", printable(err.Error()))
	}
}

func isWrongAnswer(err error) bool { return errors.As(err, new(usageError)) || isConfigError(err) }

// nameOf returns the name that a side's catalog will have, if that is known.
func nameOf(side draft.Side) string {
	if side.Name != "" || side.From == "" {
		return side.Name
	}
	_, preferred, _ := draft.CatalogsIn(side.From) // Making the draft says what is wrong with the file.
	return preferred
}

func (c *initCommand) askTables(q *questions) (prepared, error) {
	for {
		c.request.Tables = splitPatterns(q.ask("The tables to protect, as in sales.*, !sales.tmp_*", "*"))
		if q.err != nil {
			return prepared{}, q.err
		}
		p, err := c.prepare(q.cmd)
		if !isWrongAnswer(err) {
			q.cmd.PrintErrln()
			return p, err
		}
		q.cmd.PrintErrf("That does not work: %s\n", printable(err.Error()))
	}
}

// splitPatterns splits at the commas that do not stand in backticks.
func splitPatterns(answer string) (patterns []string) {
	quoted := false
	for _, field := range strings.Split(answer, ",") {
		if quoted {
			patterns[len(patterns)-1] += "," + field
		} else {
			patterns = append(patterns, field)
		}
		quoted = quoted != (strings.Count(field, "`")%2 == 1)
	}
	for i := range patterns {
		patterns[i] = unquote(patterns[i])
	}
	return slices.DeleteFunc(patterns, func(pattern string) bool { return pattern == "" })
}

func (q *questions) askSide(role string, side *draft.Side, likelyName string) {
	if q.err != nil {
		return
	}
	q.cmd.PrintErrf("\nThe %s\n", role)
	if len(side.Settings) > 0 && strings.HasPrefix(strings.ToLower(q.ask("  Keep its KEY=VALUE settings", "yes")), "n") {
		side.Settings = nil
	}
	file := q.ask("  A .pyiceberg.yaml or spark-defaults.conf that has its settings, if there is one", side.From)
	if rest, atHome := strings.CutPrefix(file, "~/"); atHome {
		file = filepath.Join(os.Getenv("HOME"), rest)
	}
	if file != side.From {
		// An earlier address would win over the file's.
		side.From, side.Catalog = file, ""
	}
	if file == "" {
		q.askCatalog(side, likelyName)
	} else if names, preferred, err := draft.CatalogsIn(file); err == nil {
		if !slices.Contains(names, side.Name) {
			side.Name = preferred
		}
		if len(names) > 1 {
			side.Name = q.ask("  Which of its catalogs: "+printable(strings.Join(names, ", ")), side.Name)
		}
	}
	for {
		setting := q.ask("  Another setting as KEY=VALUE, if there is one", "")
		if setting == "" {
			return
		}
		side.Settings = append(side.Settings, setting)
	}
}

func (q *questions) askCatalog(side *draft.Side, likelyName string) {
	const question = "  Its catalog: an address (postgresql://, sqlite:///, https://, thrift://), or glue, s3tables or hadoop"
	side.Catalog = q.ask(question, side.Catalog)
	if side.Type() == "sql" {
		side.Name = q.ask("  The name that your engines call it by", cmp.Or(side.Name, likelyName))
	}
	extra, has := typeQuestions[side.Type()]
	given := slices.ContainsFunc(side.Settings, func(setting string) bool { return strings.HasPrefix(setting, extra.key+"=") })
	if has && !given && !strings.HasPrefix(side.Catalog, "arn:") {
		if answer := q.ask("  "+extra.question, ""); answer != "" {
			side.Settings = append(side.Settings, extra.key+"="+answer)
		}
	}
	side.Endpoint = q.ask("  The URL of its S3-compatible store, if it has one", side.Endpoint)
}

// ask returns the answer, or the offer for an empty one.
func (q *questions) ask(question, offer string) string {
	if q.err != nil {
		return ""
	}
	if offer != "" {
		shown := config.ReplacePasswords(offer, func(string) string { return "…" })
		question = fmt.Sprintf("%s [%s]", question, printable(shown))
	}
	q.cmd.PrintErr(question + ": ")
	line, err := readLine(q.cmd.Context(), q.input)
	switch answer := unquote(line); {
	case err != nil:
		q.err = err
	case line == "":
		q.cmd.PrintErrln()
		q.err = usageError{errors.New("the questions were not answered, so nothing was written; flags can answer them all")}
	case answer != "-":
		return cmp.Or(answer, offer)
	}
	return ""
}

// unquote takes off the quotes that a shell would have needed.
func unquote(answer string) string {
	answer = strings.TrimSpace(answer)
	if last := len(answer) - 1; last > 0 && answer[0] == answer[last] && strings.ContainsRune(`"'`, rune(answer[0])) {
		return answer[1:last]
	}
	return answer
}
