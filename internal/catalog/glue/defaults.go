package glue

import (
	"context"
	"log/slog"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
)

const anyIAMPrincipal = "IAM_ALLOWED_PRINCIPALS"

func (c *glueCatalog) WarnTo(log *slog.Logger) { c.log = log }

func (c *glueCatalog) OpenNamespaces(ctx context.Context) (map[string]bool, error) {
	databases, err := c.databases(ctx)
	if err != nil {
		return nil, err
	}
	open := map[string]bool{}
	for _, database := range databases {
		for _, grant := range database.CreateTableDefaultPermissions {
			if grant.Principal != nil && aws.ToString(grant.Principal.DataLakePrincipalIdentifier) == anyIAMPrincipal {
				open[strings.ToLower(aws.ToString(database.Name))] = true
			}
		}
	}
	return open, nil
}

// warnIfOpen follows the creation of a database, which takes the account's Lake Formation defaults whatever its source had.
func (c *glueCatalog) warnIfOpen(ctx context.Context, database string) {
	if c.log == nil {
		return
	}
	const advice = "; if the tables should not be, turn that default off and revoke those grants"
	if open, err := c.OpenNamespaces(ctx); err != nil {
		c.log.Warn("a new Glue database took Lake Formation's defaults, which may open its tables to "+anyIAMPrincipal+advice,
			"database", database, "error", err)
	} else if open[database] {
		c.log.Warn("a new Glue database took Lake Formation's defaults, so its tables are open to "+anyIAMPrincipal+advice,
			"database", database)
	}
}
