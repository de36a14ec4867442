package hive

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

const (
	dialTimeout = 10 * time.Second
	callTimeout = time.Minute
	// longestIdle is shorter than load balancers wait before they drop a connection in silence.
	longestIdle     = 45 * time.Second
	idleConnections = 8
)

var errUnreachable = errors.New("no answer")

// connection makes one call at a time.
type connection struct {
	calls
	socket   net.Conn
	replies  *limitedSocket
	client   thrift.TClient
	server   int
	broken   bool
	lastUsed time.Time
}

// Call closes the socket to end a call early, since Thrift does not watch the context.
func (c *connection) Call(ctx context.Context, method string, args, result thrift.TStruct) (thrift.ResponseMeta, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := ctx.Err(); err != nil {
		return thrift.ResponseMeta{}, err
	}
	stop := context.AfterFunc(ctx, c.close)
	c.replies.read = 0
	meta, err := c.client.Call(ctx, method, args, result)
	c.broken, c.lastUsed = !stop() || err != nil, time.Now()
	switch refusal, refused := errors.AsType[thrift.TApplicationException](err); {
	case err == nil:
	case ctx.Err() != nil:
		err = fmt.Errorf("%w from %s to %s: %w", errUnreachable, c.socket.RemoteAddr(), method, ctx.Err())
	case isTooLarge(err):
		err = fmt.Errorf("%s from %s: %w", method, c.socket.RemoteAddr(), limit.Reply.Exceeded())
	case !refused:
		err = fmt.Errorf("%w from %s to %s (a metastore that wants Kerberos or TLS hangs up too; neither is supported): %w",
			errUnreachable, c.socket.RemoteAddr(), method, err)
	case refusal.TypeId() == thrift.UNKNOWN_METHOD:
		err = fmt.Errorf("the metastore lacks %s; icemirror needs Hive 2.3 or later: %w", method, err)
	}
	return meta, err
}

func (c *connection) close() { _ = c.socket.Close() }

// servers is the equal metastores of one catalog.
type servers struct {
	addresses []string
	user      string
	groups    []string
	// preferred is the index of the server to try first.
	preferred atomic.Int64
	idle      chan *connection
}

func (s *servers) dial(ctx context.Context) (*connection, error) {
	var failures []error
	first := int(s.preferred.Load())
	for i := range s.addresses {
		server := (first + i) % len(s.addresses)
		c, err := s.dialOne(ctx, server)
		if err == nil {
			s.preferred.Store(int64(server))
			return c, nil
		}
		failures = append(failures, err)
	}
	return nil, fmt.Errorf("connect to the metastore: %w", errors.Join(failures...))
}

func (s *servers) dialOne(ctx context.Context, server int) (*connection, error) {
	socket, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", s.addresses[server])
	if err != nil {
		return nil, err
	}
	c := &connection{socket: socket, server: server, replies: &limitedSocket{ReadWriter: socket}}
	protocol := thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportRW(c.replies), &thrift.TConfiguration{
		TBinaryStrictRead: new(true), MaxMessageSize: int32(min(limit.Reply.Bytes(), math.MaxInt32)),
	})
	c.client = thrift.NewTStandardClient(limitedProtocol{protocol}, &nullingProtocol{TProtocol: protocol})
	c.calls = callsOver(c)
	if s.user != "" {
		if _, err := c.SetUgi(ctx, s.user, s.groups); err != nil {
			c.close()
			return nil, err
		}
	}
	return c, nil
}

// read tries again on another connection, and on each server, while none answers.
func (s *servers) read(ctx context.Context, do func(*connection) error) (err error) {
	if c := s.takeIdle(); c != nil {
		if err = s.use(c, do); !errors.Is(err, errUnreachable) {
			return err
		}
	}
	for range s.addresses {
		if err = s.write(ctx, do); !errors.Is(err, errUnreachable) {
			break
		}
	}
	return err
}

// write tries once, and so on a new connection: an idle one may be dead.
func (s *servers) write(ctx context.Context, do func(*connection) error) error {
	c, err := s.dial(ctx)
	if err != nil {
		return err
	}
	return s.use(c, do)
}

func (s *servers) use(c *connection, do func(*connection) error) error {
	err := explain(do(c))
	if c.broken {
		s.preferred.Store(int64((c.server + 1) % len(s.addresses)))
		c.close()
		return err
	}
	select {
	case s.idle <- c:
	default:
		c.close()
	}
	return err
}

func (s *servers) takeIdle() *connection {
	for {
		select {
		case c := <-s.idle:
			if time.Since(c.lastUsed) < longestIdle {
				return c
			}
			c.close()
		default:
			return nil
		}
	}
}

func (s *servers) Close() error {
	for c := s.takeIdle(); c != nil; c = s.takeIdle() {
		c.close()
	}
	return nil
}

// nullingProtocol leaves out a struct's empty strings. The generated Go types
// cannot hold null, and the metastore treats the two differently: it gives a
// database with a null location its default one, and refuses an empty one.
type nullingProtocol struct {
	thrift.TProtocol
	// pending is the id of a string field whose header is held back, or 0.
	pending int16
}

func (p *nullingProtocol) WriteFieldBegin(ctx context.Context, name string, kind thrift.TType, id int16) error {
	if kind == thrift.STRING {
		p.pending = id
		return nil
	}
	return p.TProtocol.WriteFieldBegin(ctx, name, kind, id)
}

func (p *nullingProtocol) WriteString(ctx context.Context, value string) error {
	if id := p.pending; id != 0 {
		p.pending = 0
		if value == "" {
			return nil
		}
		// The binary protocol sends no field names, and marks no field's end.
		if err := p.TProtocol.WriteFieldBegin(ctx, "", thrift.STRING, id); err != nil {
			return err
		}
	}
	return p.TProtocol.WriteString(ctx, value)
}

func (p *nullingProtocol) WriteBinary(ctx context.Context, value []byte) error {
	return p.WriteString(ctx, string(value))
}

// exception is any of the failures that the metastore declares.
type exception interface {
	error
	GetMessage() string
}

// says reports whether the metastore's own message has one of the phrases.
// Several causes have no exception of their own, and Java tells them apart this way too.
func says(err error, phrases ...string) bool {
	failure, ok := errors.AsType[exception](err)
	return ok && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(failure.GetMessage(), phrase) })
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// explain gives the metastore's exceptions the catalog's causes, and prints them as their messages.
func explain(err error) error {
	failure, ok := errors.AsType[exception](err)
	if !ok {
		return err
	}
	message := failure.GetMessage()
	switch {
	case is[*hms.NoSuchObjectException](err), is[*hms.UnknownDBException](err):
		return fmt.Errorf("%w: %s", catalog.ErrNotFound, message)
	case is[*hms.AlreadyExistsException](err), says(err, "The table has been modified", "already exists"):
		return fmt.Errorf("%w: %s", catalog.ErrConflict, message)
	case says(err, "AccessControlException", "Permission denied"):
		return fmt.Errorf("%w: %s", catalog.ErrDenied, message)
	}
	return fmt.Errorf("the metastore says: %s", message)
}
