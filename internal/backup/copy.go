package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
)

// The files of a build's folder. An archive holds the cluster's folder. Being
// one file, it is replaced whole.
const (
	archiveName    = "cluster.tar"
	encryptedName  = "cluster.tar.age"
	kubeconfigName = "kubeconfig"
	passwordName   = "kubeadmin-password"
	manifestName   = "snowiz-backup.json"
)

func plaintextNames() []string { return []string{archiveName, kubeconfigName, passwordName} }

// Copy is the content of a build's folder, as far as it was read.
type Copy struct {
	Location Location
	files    Files
}

// Save copies a snapshot into a build's folder, encrypted if there are recipients.
// Files of the other form go only when the new ones are in place.
func (p Location) Save(ctx context.Context, s Snapshot, summary Summary, to Recipients) (err error) {
	archive := s.pack()
	manifest := Manifest{Summary: summary, Recipients: to.Fingerprints, Content: digest(archive)}
	files, name, outdated := s.plainCredentials(), archiveName, []string{encryptedName}
	if !to.IsZero() {
		files, name, outdated = Files{}, encryptedName, plaintextNames()
		if archive, err = to.encrypt(archive); err != nil {
			return fmt.Errorf("encrypt the backup: %w", err)
		}
	}
	manifest.Archive = digest(archive)
	files[name], files[manifestName] = archive, manifest.encode()
	if err := p.write(ctx, files, outdated); err != nil {
		return fmt.Errorf("back up to %s: %w", p, err)
	}
	return nil
}

// Read returns one build's copy, which may be empty, and the others in the folder.
// Of those it reads the manifests, and on request the unencrypted archives.
func (p Location) Read(ctx context.Context, build string, plaintextArchives bool) (own Copy, others []Copy, err error) {
	patterns := []string{"*/" + manifestName}
	for _, name := range append(plaintextNames(), encryptedName) {
		patterns = append(patterns, path.Join(build, name))
	}
	if plaintextArchives {
		patterns = append(patterns, "*/"+archiveName)
	}
	others, err = p.copies(ctx, patterns)
	own.Location = p.Join(build)
	if i := slices.IndexFunc(others, func(c Copy) bool { return c.Location == own.Location }); i >= 0 {
		own = others[i]
		others = slices.Delete(others, i, i+1)
	}
	return own, others, err
}

// ReadAll returns every build's copy in a folder, or the one whose folder it is.
func (p Location) ReadAll(ctx context.Context) ([]Copy, error) {
	var patterns []string
	for _, name := range []string{archiveName, encryptedName, manifestName} {
		patterns = append(patterns, name, "*/"+name)
	}
	return p.copies(ctx, patterns)
}

func (p Location) copies(ctx context.Context, patterns []string) ([]Copy, error) {
	files, err := p.read(ctx, patterns)
	if err != nil {
		return nil, fmt.Errorf("read the backup in %s: %w", p, err)
	}
	folders := map[string]Files{}
	for name, data := range files {
		if folders[path.Dir(name)] == nil {
			folders[path.Dir(name)] = Files{}
		}
		folders[path.Dir(name)][path.Base(name)] = data
	}
	var copies []Copy
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		copies = append(copies, Copy{p.Join(folder), folders[folder]})
	}
	return copies, nil
}

func (c Copy) has(name string) bool {
	_, ok := c.files[name]
	return ok
}

// Exists reports whether anything of a backup is in the folder.
func (c Copy) Exists() bool { return len(c.files) > 0 }

// HasPlaintext reports whether the folder holds secrets that are not encrypted.
func (c Copy) HasPlaintext() bool { return slices.ContainsFunc(plaintextNames(), c.has) }

// LooseFiles returns the credentials that lie beside the archive, by their file names. Read reads them, and ReadAll does not.
func (c Copy) LooseFiles() Files {
	files := maps.Clone(c.files)
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return name != kubeconfigName && name != passwordName })
	return files
}

// ReadLooseFiles returns the credentials that lie beside the archive in a build's folder.
func (p Location) ReadLooseFiles(ctx context.Context) (Files, error) {
	return p.read(ctx, []string{kubeconfigName, passwordName})
}

// Manifest returns the copy's manifest, unless that is missing or damaged.
func (c Copy) Manifest() (Manifest, bool) { return decodeManifest(c.files[manifestName]) }

// Encrypted reports whether Open needs a key. A crash can leave both archives,
// and then the manifest says which one counts.
func (c Copy) Encrypted() bool {
	manifest, _ := c.Manifest()
	return c.has(encryptedName) && (!c.has(archiveName) || manifest.Archive == digest(c.files[encryptedName]))
}

// Verified reports whether the archive is the one that the manifest describes.
func (c Copy) Verified() bool {
	manifest, _ := c.Manifest()
	return manifest.Archive == digest(c.files[archiveName]) || manifest.Archive == digest(c.files[encryptedName])
}

// Describes reports whether the copy was made from this snapshot, whatever has become of it since.
func (c Copy) Describes(s Snapshot) bool {
	manifest, _ := c.Manifest()
	return manifest.Content == digest(s.pack())
}

// Is reports whether Save would change nothing. It needs no private key.
func (c Copy) Is(s Snapshot, to Recipients) bool {
	manifest, _ := c.Manifest()
	if !c.Verified() || !c.Describes(s) || !slices.Equal(manifest.Recipients, to.Fingerprints) {
		return false
	}
	if !to.IsZero() {
		return !c.HasPlaintext()
	}
	for name, data := range s.plainCredentials() {
		if !bytes.Equal(c.files[name], data) {
			return false
		}
	}
	return !c.has(encryptedName)
}

// Open returns the cluster's folder, or ErrDamaged or ErrWrongKey.
func (c Copy) Open(with Identities) (Snapshot, error) {
	if !c.Encrypted() {
		return unpack(c.files[archiveName])
	}
	archive, err := with.decrypt(c.files[encryptedName])
	// Damage to the file's header looks like a wrong key.
	if _, described := c.Manifest(); errors.Is(err, ErrWrongKey) && described && !c.Verified() {
		err = ErrDamaged
	}
	if err != nil {
		return Snapshot{}, err
	}
	return unpack(archive)
}
