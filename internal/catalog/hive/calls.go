package hive

import (
	"context"

	"github.com/apache/thrift/lib/go/thrift"
	hms "github.com/beltran/gohive/hive_metastore"
)

// calls are those that icemirror makes. The generated client in a field or an interface would link all the others too:
// a program that uses templates keeps every exported method of each type that reflection can reach.
type calls struct {
	SetUgi func(ctx context.Context, user string, groups []string) ([]string, error)

	GetAllDatabases func(context.Context) ([]string, error)
	GetDatabase     func(ctx context.Context, name string) (*hms.Database, error)
	CreateDatabase  func(context.Context, *hms.Database) error
	AlterDatabase   func(ctx context.Context, name string, to *hms.Database) error

	GetAllTables                      func(ctx context.Context, database string) ([]string, error)
	GetTableReq                       func(context.Context, *hms.GetTableRequest) (*hms.GetTableResult_, error)
	GetTableObjectsByNameReq          func(context.Context, *hms.GetTablesRequest) (*hms.GetTablesResult_, error)
	CreateTableWithEnvironmentContext func(context.Context, *hms.Table, *hms.EnvironmentContext) error
	AlterTableWithEnvironmentContext  func(ctx context.Context, database, table string, to *hms.Table, env *hms.EnvironmentContext) error
	DropTable                         func(ctx context.Context, database, table string, deleteData bool) error

	Lock      func(context.Context, *hms.LockRequest) (*hms.LockResponse, error)
	CheckLock func(context.Context, *hms.CheckLockRequest) (*hms.LockResponse, error)
	ShowLocks func(context.Context, *hms.ShowLocksRequest) (*hms.ShowLocksResponse, error)
	Unlock    func(context.Context, *hms.UnlockRequest) error
}

func callsOver(client thrift.TClient) calls {
	all := hms.NewThriftHiveMetastoreClient(client)
	return calls{
		SetUgi:                            all.SetUgi,
		GetAllDatabases:                   all.GetAllDatabases,
		GetDatabase:                       all.GetDatabase,
		CreateDatabase:                    all.CreateDatabase,
		AlterDatabase:                     all.AlterDatabase,
		GetAllTables:                      all.GetAllTables,
		GetTableReq:                       all.GetTableReq,
		GetTableObjectsByNameReq:          all.GetTableObjectsByNameReq,
		CreateTableWithEnvironmentContext: all.CreateTableWithEnvironmentContext,
		AlterTableWithEnvironmentContext:  all.AlterTableWithEnvironmentContext,
		DropTable:                         all.DropTable,
		Lock:                              all.Lock,
		CheckLock:                         all.CheckLock,
		ShowLocks:                         all.ShowLocks,
		Unlock:                            all.Unlock,
	}
}
