package storetest

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/icemirror/icemirror/internal/store"
)

const partSize = 5 << 20

// begin starts an upload with data as its first part.
func (s suite) begin(name string, data []byte, mode store.Mode) store.Upload {
	s.Helper()
	upload, err := s.store.Begin(s.Context(), s.path(name), partSize, mode)
	s.must(err)
	s.must(upload.Part(s.Context(), 0, data))
	return upload
}

func (s suite) parts() {
	const name = "a+b %2F#"
	data := noise(2*partSize + 7)
	// The first part is written wrongly, and then again.
	upload := s.begin(name, data[1:partSize+1], store.CreateOnly)
	var group errgroup.Group
	for index, part := range slices.Backward(slices.Collect(slices.Chunk(data, partSize))) {
		group.Go(func() error { return upload.Part(s.Context(), index, part) })
	}
	s.must(group.Wait())
	if kept := store.ChecksumOf(upload); kept.Algorithm != "" {
		whole := kept.NewHash()
		whole.Write(data)
		if want := whole.Sum(nil); !bytes.Equal(kept.Sum, want) {
			s.Errorf("the upload's %s is %x, want %x", kept.Algorithm, kept.Sum, want)
		}
	}
	_, err := s.store.Stat(s.Context(), s.path(name))
	s.wantCause("Stat before Commit", err, store.ErrNotFound)
	s.wantNames("")
	s.must(upload.Commit(s.Context()))
	s.wantBytes(name, data)

	upload = s.begin(name, noise(9), store.Replace)
	s.wantBytes(name, data)
	s.must(upload.Commit(s.Context()))
	s.wantBytes(name, noise(9))
	s.wantNames("", name)
}

func (s suite) racingParts() {
	write := func(data []byte) error {
		upload, err := s.store.Begin(s.Context(), s.path("file"), partSize, store.CreateOnly)
		if err != nil {
			return err
		}
		if err = upload.Part(s.Context(), 0, data); err == nil {
			err = settled(func() error { return upload.Commit(s.Context()) })
		}
		if err != nil {
			if err := settled(func() error { return upload.Abort(s.Context()) }); err != nil {
				s.Error(err)
			}
		}
		return err
	}
	s.race(4, func(data []byte) error {
		if err := write(data); !errors.Is(err, store.ErrUploadLost) {
			return err
		}
		return write(data)
	})
}

func (s suite) abort() {
	s.put("kept", noise(3))
	for _, name := range []string{"kept", "never"} {
		upload := s.begin(name, noise(10), store.Replace)
		s.must(errors.Join(upload.Abort(s.Context()), upload.Abort(s.Context())))
	}
	s.wantNames("", "kept")
	s.wantBytes("kept", noise(3))
}

// abortUploads accepts a count of none from stores that clear away by themselves.
func (s suite) abortUploads() {
	s.put("old/kept", noise(3))
	old, other := s.begin("old/file", noise(10), store.CreateOnly), s.begin("older/file", noise(10), store.CreateOnly)
	count, err := s.store.AbortUploads(s.Context(), s.folder, time.Now().Add(-time.Hour))
	if err != nil || count != 0 {
		s.Errorf("%d recent uploads were aborted: %v", count, err)
	}
	count, err = s.store.AbortUploads(s.Context(), s.path("old"), time.Now().Add(time.Hour))
	if err != nil || count > 1 {
		s.Errorf("%d of one upload were aborted: %v", count, err)
	}
	if count == 1 && old.Commit(s.Context()) == nil {
		s.Error("an aborted upload was committed")
	}
	s.must(errors.Join(old.Abort(s.Context()), other.Commit(s.Context())))
	s.wantNames("", "old/kept", "older/file")
}
