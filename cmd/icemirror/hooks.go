package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
)

func registerHookOptions(cmd *cobra.Command, options *app.HookOptions) {
	cmd.Flags().BoolVar(&options.Skip, "skip-hook", false, "do not run the config's hook, or tell its webhook")
	cmd.Flags().BoolVar(&options.Rerun, "rerun-hook", false, "run the hook and tell the webhook even if no table has moved")
	cmd.MarkFlagsMutuallyExclusive("skip-hook", "rerun-hook")
}

func hookFailed(hook *app.Hook) bool { return hook != nil && hook.Status == app.HookFailed }

func (p *page) addHook(hook *app.Hook) {
	if hook == nil {
		return
	}
	p.remark("%s", hook)
	if hook.Output != "" {
		p.remarks = append(p.remarks, prefixed("  ", strings.Split(hook.Output, "\n"))...)
	}
	if hookFailed(hook) {
		p.troubles = append(p.troubles, "the tables are as stated, but "+hook.String()+
			"; move the writers yourself, or mend it and run this again with --rerun-hook")
	}
}
