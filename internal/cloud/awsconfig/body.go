package awsconfig

import (
	"context"
	"io"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// addPlainBody keeps a quick reply from being cut off.
//
// The SDK closes a request's body when the reply's headers arrive, and the body's WriteTo then fails with io.EOF.
// If net/http has yet to look for the body's end, it takes that for a failed write and closes the connection.
// Read has no such fault. The Close came with https://github.com/aws/smithy-go/pull/226.
func addPlainBody(stack *middleware.Stack) error {
	return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("icemirror.PlainBody", hideWriteTo), middleware.After)
}

func hideWriteTo(
	ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler,
) (middleware.DeserializeOutput, middleware.Metadata, error) {
	request, ok := in.Request.(*smithyhttp.Request)
	if !ok {
		return next.HandleDeserialize(ctx, in)
	}
	body := request.GetStream()
	if _, ok := body.(io.WriterTo); !ok {
		return next.HandleDeserialize(ctx, in)
	}
	plain, err := request.SetStream(struct{ io.Reader }{body})
	if err != nil {
		return middleware.DeserializeOutput{}, middleware.Metadata{}, err
	}
	in.Request = plain
	return next.HandleDeserialize(ctx, in)
}
