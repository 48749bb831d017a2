package pve

import (
	"bufio"
	"bytes"
	"crypto"
	_ "crypto/md5" // the checksum algorithms that Proxmox offers
	_ "crypto/sha256"
	_ "crypto/sha512"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"snowiz/internal/lab/world"
)

const headerSize = 64 << 10

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_.-]`)

// uploadedFile is all that is kept of a file.
type uploadedFile struct {
	size     int64
	checksum string
	image    *world.Image
	cloud    bool
	path     string // of its content, in a lab with real guests
}

func discard(r io.Reader) { _, _ = io.Copy(io.Discard, r) }

// receive reads an upload's fields and file. Only the right to upload is checked before the transfer.
func (c storageAPI) receive(r *http.Request, storage string) error {
	if err := c.token().require("/storage/"+storage, "Datastore.AllocateTemplate"); err != nil {
		return err
	}
	kind, options, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if kind != "multipart/form-data" {
		return plainError(http.StatusNotImplemented, "upload without multipart/form-data content")
	}
	defer discard(r.Body)
	parts := multipart.NewReader(bufio.NewReaderSize(c.uplink.Reader(r.Context(), r.Body), headerSize), options["boundary"])
	// Proxmox looks for each field once, in this order, and drops what it has passed.
	expected := []string{"content", "checksum-algorithm", "checksum"}
	for {
		part, err := parts.NextRawPart()
		if err != nil {
			return plainError(http.StatusNotImplemented, "upload failed - no file found")
		}
		name := part.FormName()
		if part.FileName() == "" {
			if i := slices.Index(expected, name); i >= 0 {
				value, _ := io.ReadAll(io.LimitReader(part, headerSize))
				c.params[name], expected = string(value), expected[i+1:]
			}
			continue
		}
		if name != "filename" {
			return serverError("wrong field name '%s' for file upload, expected 'filename'", name)
		}
		c.params[name] = part.FileName()
		if c.file, err = c.readUpload(part, c.params["checksum-algorithm"]); err != nil {
			return serverError("upload failed - %v", err)
		}
		if c.file.size > c.w.Proxmox.Nodes[0].FreeRoot {
			return serverError("write to temporary file failed - No space left on device")
		}
		return nil
	}
}

// digestFile reads a file to its end, in constant memory.
func digestFile(r io.Reader, algorithm string) (file uploadedFile, err error) {
	algorithms := map[string]crypto.Hash{
		"md5": crypto.MD5, "sha1": crypto.SHA1, "sha224": crypto.SHA224, "sha256": crypto.SHA256, "sha384": crypto.SHA384, "sha512": crypto.SHA512,
	}
	buffered := bufio.NewReaderSize(r, headerSize)
	head, _ := buffered.Peek(headerSize)
	file.cloud = bytes.HasPrefix(head, []byte(qcow2Magic))
	if rest, isISO := bytes.CutPrefix(head, []byte(world.ISOMagic)); isISO {
		if json.NewDecoder(bytes.NewReader(rest)).Decode(&file.image) != nil {
			file.image = nil // it will not boot
		}
	}
	if algorithms[algorithm] == 0 {
		file.size, err = io.Copy(io.Discard, buffered)
		return file, err
	}
	hash := algorithms[algorithm].New()
	file.size, err = io.Copy(hash, buffered)
	file.checksum = hex.EncodeToString(hash.Sum(nil))
	return file, err
}

// destination returns the volume that a transfer will write.
func (c storageAPI) destination() (storage *world.Storage, volume string, err error) {
	if storage, err = c.storage(c.params["storage"], "Datastore.AllocateTemplate"); err != nil {
		return nil, "", err
	}
	content := c.params["content"]
	name := unsafeInName.ReplaceAllString(path.Base(strings.ReplaceAll(c.params["filename"], `\`, "/")), "_")
	extensions := map[string][]string{"iso": {".iso", ".img"}, "import": {".qcow2", ".raw", ".vmdk", ".ova"}, "vztmpl": {".gz", ".xz", ".zst"}}
	switch {
	case (c.params["checksum"] == "") != (c.params["checksum-algorithm"] == ""):
		return nil, "", invalid("checksum", "missing property - 'checksum' and 'checksum-algorithm' require each other")
	case content == "import" && !world.Version(c.w.Proxmox.Version).AtLeast(8, 4), !slices.Contains(extensions[content], strings.ToLower(path.Ext(name))):
		return nil, "", invalid("filename", "wrong file extension")
	case !slices.Contains([]string{"dir", "nfs", "cifs", "cephfs", "btrfs"}, storage.Type):
		return nil, "", serverError("can't upload to storage type '%s'", storage.Type)
	case !slices.Contains(storage.Content, content):
		return nil, "", serverError("storage '%s' does not support '%s' content", storage.Name, content)
	}
	return storage, storage.Name + ":" + content + "/" + name, nil
}

// storeFile verifies the call's file and puts it on a storage, over any of the same name.
func (c storageAPI) storeFile(storage *world.Storage, volume string) error {
	if want := c.params["checksum"]; !strings.EqualFold(want, c.file.checksum) {
		return fmt.Errorf("checksum mismatch: got '%s' != expect '%s'", c.file.checksum, want)
	}
	if c.file.size > c.freeSpace(storage, c.node.Name) {
		return fmt.Errorf("import failed: cp: error writing '%s': No space left on device", path.Base(volume))
	}
	old := c.w.ISO(c.node.Name, volume)
	c.w.ISOs = append(slices.DeleteFunc(c.w.ISOs, func(iso *world.ISO) bool { return iso == old }), &world.ISO{
		Volume: volume, Node: c.node.Name, Size: c.file.size, Checksum: c.file.checksum,
		CopyEnds: c.now.Add(c.settings.TaskTime), Image: c.file.image, Cloud: c.file.cloud, File: c.file.path,
	})
	return nil
}

func (c storageAPI) upload() (any, error) {
	storage, volume, err := c.destination()
	if err != nil {
		return nil, err
	}
	// The task belongs to the node that received the file, not to the one it is for.
	return c.startTask(c.w.Proxmox.Nodes[0].Name, "imgcopy", "", c.storeFile(storage, volume)), nil
}

func (c storageAPI) downloadURL() (any, error) {
	storage, volume, err := c.destination()
	if err != nil {
		return nil, err
	}
	if !c.token().has("/", "Sys.Audit") || !c.token().has("/", "Sys.Modify") {
		if !c.token().has("/nodes/"+c.node.Name, "Sys.AccessNetwork") {
			return nil, forbidden("")
		}
	}
	source, err := url.Parse(c.params["url"])
	if err != nil || !strings.HasPrefix(source.Scheme, "http") {
		return nil, invalid("url", "value does not match the regex pattern")
	}
	return c.startTask(c.node.Name, "download", path.Base(volume), c.download(source, storage, volume)), nil
}

// download, unlike an upload, never overwrites.
func (c storageAPI) download(source *url.URL, storage *world.Storage, volume string) (err error) {
	want := c.params["checksum"]
	switch old := c.w.ISO(c.node.Name, volume); {
	case old == nil:
	case want == "":
		return fmt.Errorf("refusing to override existing file '%s'", path.Base(volume))
	case !strings.EqualFold(old.Checksum, want):
		return fmt.Errorf("checksum mismatch: got '%s' != expect '%s', aborting", old.Checksum, want)
	default:
		return nil
	}
	body := c.fetch(source)
	if body == nil {
		return fmt.Errorf("download failed: command 'wget %s' failed: exit code 8", source.Redacted())
	}
	if c.file, err = digestFile(body, c.params["checksum-algorithm"]); err != nil {
		return err
	}
	return c.storeFile(storage, volume)
}
