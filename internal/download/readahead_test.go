package download

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestCopyAndReadAheadPassEveryByteInOrder(t *testing.T) {
	for _, size := range []int{0, 1, chunkSize, chunkSize + 1, 3*chunksAhead*chunkSize - 7} {
		data := randomBytes(size)
		var copied bytes.Buffer
		if n, err := Copy(&copied, iotest.HalfReader(bytes.NewReader(data))); err != nil || n != int64(size) || !bytes.Equal(copied.Bytes(), data) {
			t.Errorf("%d bytes: copied %d, %v", size, n, err)
		}
		consumeErr, readErr := readAhead(func(pipe *chunkPipe) error { return iotest.TestReader(pipe, data) }, iotest.DataErrReader(bytes.NewReader(data)))
		if consumeErr != nil || readErr != nil {
			t.Errorf("%d bytes: %.200v, %v", size, consumeErr, readErr)
		}
	}
}

func TestReadAheadKeepsTheErrorsOfBothSides(t *testing.T) {
	data := randomBytes(2 * chunksAhead * chunkSize)
	if _, err := Copy(io.Discard, io.MultiReader(bytes.NewReader(data), iotest.ErrReader(io.ErrUnexpectedEOF))); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a source that was cut short gave %v", err)
	}
	source, broken := bytes.NewReader(data), errors.New("broken")
	if consumeErr, readErr := readAhead(func(*chunkPipe) error { return broken }, source); !errors.Is(consumeErr, broken) || readErr != nil || source.Len() > 0 {
		t.Errorf("got %v and %v, with %d bytes unread", consumeErr, readErr, source.Len())
	}
}
