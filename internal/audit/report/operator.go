package report

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"strings"
)

// The labels of the facts about a change of role.
const (
	RunByLabel  = "Run by"
	ReasonLabel = "Reason"
)

// ChangesRole reports whether a kind of run moves a table between primary, replica and held.
func (k Kind) ChangesRole() bool {
	return k == Promote || k == Restore || k == Release || k == Failback
}

// HasOperator reports whether a kind of run is someone's decision, so that its report says who ran it, and why.
func (k Kind) HasOperator() bool {
	return k.ChangesRole() || k == Pause || k == Pin || k == Erase || k == Retire || k == Access
}

// Operator says who runs this process and, if they gave one, their reason.
func Operator(reason string) []Fact {
	who := fmt.Sprintf("user %d", os.Getuid())
	if current, err := user.Current(); err == nil {
		who = cmp.Or(current.Username, who)
	}
	if invoker := os.Getenv("SUDO_USER"); invoker != "" {
		who += ", through sudo from " + invoker + ","
	}
	host, _ := os.Hostname()
	facts := []Fact{{RunByLabel, fmt.Sprintf("%s on %s (as the machine gave it, unverified)", who, cmp.Or(host, "an unnamed host"))}}
	if reason = strings.TrimSpace(reason); reason != "" {
		facts = append(facts, Fact{ReasonLabel, reason})
	}
	return facts
}

// Outcome is what a change of role made of a table. It tells a promotion from its undoing, and a failback from its finish.
func (t *Table) Outcome() string { return cmp.Or(t.Fact("Outcome"), t.Fact("Status")) }
