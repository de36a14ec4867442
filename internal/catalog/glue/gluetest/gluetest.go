// Package gluetest is a fake of the calls that the Glue catalog makes, written from the API reference.
package gluetest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/icemirror/icemirror/internal/catalog/catalogtest"
)

// account is the id of the catalog that a request means if it names none.
const account = "123456789012"

// Server is one account's catalog, or several told apart by catalog id.
type Server struct {
	// Properties open a catalog on this server.
	Properties map[string]string
	// Archived counts the table versions that updates have archived.
	Archived atomic.Int64
	// Failed counts the server errors.
	Failed atomic.Int64

	mu        sync.Mutex
	catalogs  map[string]databases
	loseReply atomic.Bool
	rules     Rules
	calls     map[string]int
	// optimizers are those that tables have of their own.
	optimizers map[optimizerKey]Optimizer
}

type databases map[string]*database

type database struct {
	input  types.DatabaseInput
	tables map[string]*types.Table
}

type request struct {
	CatalogID                     string `json:"CatalogId"`
	VersionID                     string `json:"VersionId"`
	DatabaseName, Name, NextToken string
	SkipArchive                   bool
	DatabaseInput                 types.DatabaseInput
	TableInput                    types.Table
	TableName, Type               string
	TableOptimizerConfiguration   Optimizer
}

type response struct {
	Table          *types.Table     `json:",omitempty"`
	TableList      []*types.Table   `json:",omitempty"`
	DatabaseList   []types.Database `json:",omitempty"`
	NextToken      string           `json:",omitempty"`
	Catalog        *types.Catalog   `json:",omitempty"`
	TableOptimizer *tableOptimizer  `json:",omitempty"`
}

// Start serves an empty catalog until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{catalogs: map[string]databases{}, optimizers: map[optimizerKey]Optimizer{}, calls: map[string]int{}}
	listening := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(listening.Close)
	s.Properties = catalogtest.AWSProperties("glue", listening.URL)
	return s
}

// LoseReply makes the server carry out the next UpdateTable and hang up without answering.
func (s *Server) LoseReply() { s.loseReply.Store(true) }

// Calls counts the requests for an action, such as GetTable.
func (s *Server) Calls(action string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[action]
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	var in request
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
		catalogtest.Reply(w, response{}, fault("InvalidInputException"))
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	in.CatalogID = cmp.Or(in.CatalogID, account)
	if s.catalogs[in.CatalogID] == nil {
		s.catalogs[in.CatalogID] = databases{}
	}
	action := strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue.")
	s.calls[action]++
	out, refusal := s.call(action, in)
	if action == "UpdateTable" && refusal == nil {
		if !in.SkipArchive {
			s.Archived.Add(1)
		}
		if s.loseReply.Swap(false) {
			panic(http.ErrAbortHandler)
		}
	}
	catalogtest.Reply(w, out, refusal)
}

func fault(code string) *catalogtest.Fault {
	return &catalogtest.Fault{Status: http.StatusBadRequest, Code: code, Message: code}
}

func (d databases) call(action string, in request) (out response, refusal *catalogtest.Fault) {
	var names []string
	switch held := d[strings.ToLower(in.DatabaseName)]; {
	case action == "GetDatabases":
		names, out.NextToken = catalogtest.Page(d, in.NextToken)
		for _, name := range names {
			input := d[name].input
			out.DatabaseList = append(out.DatabaseList, types.Database{
				Name: &name, CatalogId: &in.CatalogID, Description: input.Description, LocationUri: input.LocationUri,
				Parameters: input.Parameters, CreateTableDefaultPermissions: input.CreateTableDefaultPermissions,
			})
		}
	case action == "CreateDatabase":
		name := strings.ToLower(aws.ToString(in.DatabaseInput.Name))
		if d[name] != nil {
			return out, fault("AlreadyExistsException")
		}
		d[name] = &database{input: in.DatabaseInput, tables: map[string]*types.Table{}}
	case action == "UpdateDatabase" && d[strings.ToLower(in.Name)] != nil:
		d[strings.ToLower(in.Name)].input = in.DatabaseInput
	case held == nil:
		return out, fault("EntityNotFoundException")
	case action == "GetTables":
		names, out.NextToken = catalogtest.Page(held.tables, in.NextToken)
		for _, name := range names {
			out.TableList = append(out.TableList, held.tables[name])
		}
	default:
		out.Table, refusal = tableCall(held.tables, action, in)
	}
	return out, refusal
}

func tableCall(tables map[string]*types.Table, action string, in request) (*types.Table, *catalogtest.Fault) {
	name := strings.ToLower(in.Name + aws.ToString(in.TableInput.Name))
	table, version := tables[name], 0
	switch {
	case action == "CreateTable" && table != nil:
		return nil, fault("AlreadyExistsException")
	case action == "CreateTable":
	case table == nil:
		return nil, fault("EntityNotFoundException")
	case action == "GetTable":
		return table, nil
	case action == "DeleteTable":
		delete(tables, name)
		return nil, nil
	case action != "UpdateTable":
		return nil, fault("UnknownOperationException")
	case in.VersionID != "" && in.VersionID != *table.VersionId:
		return nil, fault("ConcurrentModificationException")
	default:
		version, _ = strconv.Atoi(*table.VersionId)
		version++
	}
	in.TableInput.Name, in.TableInput.VersionId = &name, aws.String(strconv.Itoa(version))
	in.TableInput.CatalogId = &in.CatalogID
	tables[name] = &in.TableInput
	return nil, nil
}
