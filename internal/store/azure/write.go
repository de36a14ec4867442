package azure

import (
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/remote"
)

func (s *service) Put(ctx context.Context, path string, data []byte, mode store.Mode) error {
	client, err := s.target(ctx, path, mode)
	if err != nil {
		return remote.Failure("write", path, err)
	}
	lockMode, lockedUntil := policyOf(mode.Lock)
	body := remote.Lend(data)
	defer body.TakeBack()
	_, err = client.Upload(ctx, body, &blockblob.UploadOptions{
		TransactionalValidation: checked(data), AccessConditions: conditions(mode), Tier: s.tier, CPKScopeInfo: s.scope,
		ImmutabilityPolicyMode: lockMode, ImmutabilityPolicyExpiryTime: lockedUntil,
	})
	return remote.Failure("write", path, explain(ctx, err))
}

func (s *service) target(ctx context.Context, path string, mode store.Mode) (*blockblob.Client, error) {
	if mode.Lock != (store.Lock{}) {
		if err := s.checkLockable(ctx, path); err != nil {
			return nil, err
		}
	}
	return s.blob(path)
}

func checked(data []byte) blob.TransferValidationTypeMD5 {
	sum := md5.Sum(data)
	return sum[:]
}

func conditions(mode store.Mode) *blob.AccessConditions {
	if mode.Replace {
		return nil
	}
	return &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}}
}

type upload struct {
	*service
	client *blockblob.Client
	path   string
	mode   store.Mode
	// id keeps our blocks apart from those of others who write the same blob.
	id     string
	blocks remote.Parts[string]
}

func (s *service) Begin(ctx context.Context, path string, _ int64, mode store.Mode) (store.Upload, error) {
	client, err := s.target(ctx, path, mode)
	if err != nil {
		return nil, remote.Failure("write", path, err)
	}
	return &upload{service: s, client: client, path: path, mode: mode, id: rand.Text()}, nil
}

func (u *upload) Part(ctx context.Context, index int, data []byte) error {
	// All of a blob's block ids must have one length.
	block := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%.24s%06d", u.id, index))
	body := remote.Lend(data)
	defer body.TakeBack()
	options := &blockblob.StageBlockOptions{TransactionalValidation: checked(data), CPKScopeInfo: u.scope}
	_, err := u.client.StageBlock(ctx, block, body, options)
	if err == nil {
		u.blocks.Set(index, block)
	}
	return remote.Failure("write", u.path, explain(ctx, err))
}

func (u *upload) Commit(ctx context.Context) error {
	blocks, err := u.blocks.InOrder()
	if err == nil {
		lockMode, lockedUntil := policyOf(u.mode.Lock)
		_, err = u.client.CommitBlockList(ctx, blocks, &blockblob.CommitBlockListOptions{
			AccessConditions: conditions(u.mode), Tier: u.tier, CPKScopeInfo: u.scope,
			ImmutabilityPolicyMode: lockMode, ImmutabilityPolicyExpiryTime: lockedUntil,
		})
		err = explain(ctx, err)
	}
	// The winner of a race discards the blocks of the losers.
	if errors.Is(err, errBlocksGone) && !u.mode.Replace {
		if _, statErr := u.Stat(ctx, u.path); statErr == nil {
			err = store.ErrExists
		}
	}
	return remote.Failure("write", u.path, err)
}

// Abort has no request to make. Azure drops uncommitted blocks after a week, and
// the only way to do so sooner is to write the blob.
func (*upload) Abort(context.Context) error { return nil }

// AbortUploads finds nothing to do, for the reason that Abort does not.
func (*service) AbortUploads(context.Context, string, time.Time) (int, error) { return 0, nil }
