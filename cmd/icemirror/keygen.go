package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/audit/report"
)

type keygenOutput struct {
	PrivateKey string `json:"private_key_file"`
	PublicKey  string `json:"public_key_file"`
	SHA256     string `json:"key_sha256"`
}

const keygenText = `Private key  %s (name it as signing-key in the config)
Public key   %s (give it to your auditor)
SHA-256      %s
`

func newKeygen(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "keygen FILE",
		Short: "Make a key to sign reports with",
		Long: `Keygen writes a private Ed25519 key to FILE, readable by you alone, and its public
key to FILE.pub. It overwrites neither. Name FILE as signing-key in the config,
and give FILE.pub to whoever checks the reports.`,
		Example: "  icemirror keygen audit.key",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			key, err := report.GenerateKey(args[0])
			if err != nil {
				return err
			}
			out := keygenOutput{args[0], args[0] + ".pub", report.Fingerprint(key)}
			if g.json {
				return printJSON(cmd, out)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), keygenText, out.PrivateKey, out.PublicKey, out.SHA256)
			return err
		},
	}
}
