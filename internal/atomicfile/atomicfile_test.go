package atomicfile

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tree lists all under a folder as "mode name".
func tree(t *testing.T, dir string) (list []string) {
	t.Helper()
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && path != dir {
			list = append(list, info.Mode().String()+" "+strings.TrimPrefix(path, dir+"/"))
		}
		return err
	}))
	return list
}

func TestWriteReplacesContentAndMode(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "key")
	must(t, Write(path, []byte("old and long"), 0o666))
	if got := tree(t, dir); !slices.Equal(got, []string{"-rw-rw-rw- key"}) {
		t.Errorf("the umask has a say: %q", got)
	}
	must(t, Write(path, []byte("new"), 0o600))
	data, _ := os.ReadFile(path)
	if got := tree(t, dir); string(data) != "new" || !slices.Equal(got, []string{"-rw------- key"}) {
		t.Errorf("the folder holds %q, with %q", got, data)
	}
}

func TestWriteRefusesWhatIsNoRegularFileAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	must(t, Write(dir+"/target", []byte("theirs"), 0o600))
	must(t, os.Symlink("target", dir+"/link"))
	must(t, os.Mkdir(dir+"/folder", 0o700))
	before := tree(t, dir)
	for name, want := range map[string]string{"link": "not a regular file", "folder": "not a regular file", "absent/file": "no such file"} {
		err := Write(filepath.Join(dir, name), []byte("ours"), 0o600)
		if err == nil || !strings.HasPrefix(err.Error(), "write "+filepath.Join(dir, name)+": ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), tempMark) {
			t.Errorf("%s: %v, want its own path and %q", name, err, want)
		}
	}
	if data, _ := os.ReadFile(dir + "/target"); string(data) != "theirs" || !slices.Equal(tree(t, dir), before) {
		t.Errorf("the folder now holds %q, with %q", tree(t, dir), data)
	}
}

func TestAReaderSeesTheOldContentOrTheNew(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	contents := [][]byte{bytes.Repeat([]byte("a"), 1<<18), bytes.Repeat([]byte("b"), 1<<17)}
	must(t, Write(path, contents[0], 0o600))
	done := make(chan struct{})
	var reader sync.WaitGroup
	reader.Go(func() {
		for {
			if data, err := os.ReadFile(path); err != nil || !bytes.Equal(data, contents[0]) && !bytes.Equal(data, contents[1]) {
				t.Errorf("read %d bytes: %v", len(data), err)
				return
			}
			select {
			case <-done:
				return
			default:
			}
		}
	})
	defer reader.Wait()
	defer close(done)
	for i := range 10 {
		must(t, Write(path, contents[(i+1)%2], 0o600))
	}
}

func TestWriteTreeIsPrivateAndStopsInOrder(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(dir+"/m", 0o700))
	if err := WriteTree(dir, map[string][]byte{"a/b": nil, "c": nil, "m": nil, "x": nil, "y": nil, "z": nil}); err == nil {
		t.Error("a folder was overwritten")
	}
	if got, want := tree(t, dir), []string{"drwx------ a", "-rw------- a/b", "-rw------- c", "drwx------ m"}; !slices.Equal(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func TestRemoveTempFilesTakesOnlyWhatAKilledWriteLeft(t *testing.T) {
	dir := t.TempDir()
	must(t, WriteTree(dir, map[string][]byte{
		".state.json.tmp-123": nil, "auth/.kubeconfig.tmp-4567": nil,
		".hidden": nil, ".notes.tmp-old": nil, "auth/kubeconfig": nil, "notes.tmp-1": nil,
	}))
	must(t, os.Mkdir(dir+"/.cache.tmp-1", 0o700))
	RemoveTempFiles(dir)
	want := []string{"drwx------ .cache.tmp-1", "-rw------- .hidden", "-rw------- .notes.tmp-old", "drwx------ auth", "-rw------- auth/kubeconfig", "-rw------- notes.tmp-1"}
	if got := tree(t, dir); !slices.Equal(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}
