package hive

import (
	"context"
	"math"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/catalogtest"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

// reply writes the fields of a call's result. A write fails only when the client has hung up, which ends the connection anyway.
type reply func(ctx context.Context, wire thrift.TProtocol)

// replying opens a catalog on a server that gives every call the same reply, and counts its connections.
func replying(t *testing.T, write reply) (catalog.Catalog, *atomic.Int64) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	catalogtest.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	var connections atomic.Int64
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			connections.Add(1)
			go answerAll(t.Context(), socket, write)
		}
	}()
	return opener.Open(t, map[string]string{"type": "hive", "uri": "thrift://" + listener.Addr().String()}), &connections
}

func answerAll(ctx context.Context, socket net.Conn, write reply) {
	defer socket.Close()
	wire := thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportRW(socket), nil)
	for {
		method, _, sequence, err := wire.ReadMessageBegin(ctx)
		if err != nil || wire.Skip(ctx, thrift.STRUCT) != nil {
			return
		}
		_ = wire.WriteMessageBegin(ctx, method, thrift.REPLY, sequence)
		write(ctx, wire)
		_ = wire.WriteFieldStop(ctx)
		_ = wire.Flush(ctx)
	}
}

// names states a list of so many names, and sends some of 1 MiB each.
func names(stated, sent int) reply {
	return func(ctx context.Context, wire thrift.TProtocol) {
		_ = wire.WriteFieldBegin(ctx, "success", thrift.LIST, 0)
		_ = wire.WriteListBegin(ctx, thrift.STRING, stated)
		name := strings.Repeat("n", 1<<20)
		for range sent {
			_ = wire.WriteString(ctx, name)
		}
	}
}

func TestAReplyPastTheLimitIsRefused(t *testing.T) {
	for name, write := range map[string]reply{
		"many names":                    names(129, 129),
		"a list that would fill memory": names(30_000_000, 0),
		"a list past the limit":         names(math.MaxInt32, 0),
		"a name past the limit": func(ctx context.Context, wire thrift.TProtocol) {
			names(1, 0)(ctx, wire)
			_ = wire.WriteI32(ctx, 129<<20)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := replying(t, write)
			_, err := c.Namespaces(t.Context())
			catalogtest.WantCause(t, err, limit.ErrExceeded)
			catalogtest.WantMessage(t, err, "128 MiB")
		})
	}
}

func TestATableWhoseParametersWouldFillMemoryIsRefused(t *testing.T) {
	c, _ := replying(t, func(ctx context.Context, wire thrift.TProtocol) {
		_ = wire.WriteFieldBegin(ctx, "success", thrift.STRUCT, 0)
		_ = wire.WriteFieldBegin(ctx, "table", thrift.STRUCT, 1)
		_ = wire.WriteFieldBegin(ctx, "parameters", thrift.MAP, 9)
		_ = wire.WriteMapBegin(ctx, thrift.STRING, thrift.STRING, 10_000_000)
	})
	_, err := c.Load(t.Context(), orders)
	catalogtest.WantCause(t, err, limit.ErrExceeded)
}

func TestTheLimitIsForEachReplyOnAConnection(t *testing.T) {
	c, connections := replying(t, names(65, 65))
	for range 2 {
		if all, err := c.Namespaces(t.Context()); err != nil || len(all) != 65 {
			t.Fatalf("got %d namespaces, %v", len(all), err)
		}
	}
	if made := connections.Load(); made != 1 {
		t.Errorf("%d connections were made", made)
	}
}
