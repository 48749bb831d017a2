package download

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"sync"
)

// The reading may be this far ahead of the consumer, so that a short pause of one does not stop the other.
const (
	chunkSize   = 128 << 10
	chunksAhead = 4
)

// chunkPipe passes chunks of bytes from one goroutine to another, without copying them.
type chunkPipe struct {
	full, free chan []byte
	end        error // what ended the source; set before full is closed

	chunk, unread []byte
}

// next makes sure that there is something unread, and reports whether there is.
func (pipe *chunkPipe) next() bool {
	for len(pipe.unread) == 0 {
		if pipe.chunk != nil {
			pipe.free <- pipe.chunk
		}
		if pipe.chunk = <-pipe.full; pipe.chunk == nil {
			return false
		}
		pipe.unread = pipe.chunk
	}
	return true
}

func (pipe *chunkPipe) Read(p []byte) (int, error) {
	if !pipe.next() {
		return 0, pipe.end
	}
	n := copy(p, pipe.unread)
	pipe.unread = pipe.unread[n:]
	return n, nil
}

// drain writes whole chunks until the source has ended.
func (pipe *chunkPipe) drain(w io.Writer) (total int64, err error) {
	for err == nil && pipe.next() {
		var n int
		n, err = w.Write(pipe.unread)
		total, pipe.unread = total+int64(n), nil
	}
	return total, err
}

// readAhead reads source to its end while consume works on it on another core. It
// reads on after consume has failed: a wrong checksum explains a broken archive.
func readAhead(consume func(*chunkPipe) error, source io.Reader) (consumeErr, readErr error) {
	pipe := &chunkPipe{full: make(chan []byte, chunksAhead), free: make(chan []byte, chunksAhead)}
	for range chunksAhead {
		pipe.free <- make([]byte, chunkSize)
	}
	var consumer sync.WaitGroup
	consumer.Go(func() {
		consumeErr = consume(pipe)
		_, _ = pipe.drain(io.Discard)
	})
	for readErr == nil {
		chunk, filled := (<-pipe.free)[:chunkSize], 0
		for n := 0; filled < chunkSize && readErr == nil; filled += n {
			n, readErr = source.Read(chunk[filled:])
		}
		pipe.full <- chunk[:filled]
	}
	pipe.end = readErr
	close(pipe.full)
	consumer.Wait()
	if readErr == io.EOF { // only the bare value means a clean end
		return consumeErr, nil
	}
	return consumeErr, readErr
}

// Copy is io.Copy with the reading and the writing on a core each.
func Copy(w io.Writer, r io.Reader) (size int64, err error) {
	writeErr, readErr := readAhead(func(pipe *chunkPipe) (err error) {
		size, err = pipe.drain(w)
		return err
	}, r)
	return size, cmp.Or(writeErr, readErr)
}

// SHA256 returns a file's size, and its checksum in hex.
func SHA256(path string) (size int64, checksum string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, "", err
	}
	defer file.Close()
	hash := sha256.New()
	size, err = Copy(hash, file)
	return size, hex.EncodeToString(hash.Sum(nil)), err
}
