// Package openshift owns the agent-based installer: finding and caching a
// release's tools, writing their input, running them and reading what they say.
package openshift

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"snowiz/internal/download"
	"snowiz/internal/engine"
)

// Version is a stream (4.20) or an exact release (4.20.33, 4.22.0-okd-scos.9).
type Version string

// IsStream reports whether v names no exact release.
func (v Version) IsStream() bool {
	parsed, err := version.ParseGeneric(string(v))
	return err == nil && len(parsed.Components()) == 2
}

// AtLeast reports whether v is of the given stream or a later one.
func (v Version) AtLeast(major, minor uint) bool {
	parsed, err := version.ParseGeneric(string(v))
	return err == nil && parsed.AtLeast(version.MajorMinor(major, minor))
}

// NewerThan orders exact releases as semantic versions. Any release is newer than none.
func (v Version) NewerThan(other Version) bool {
	ours, err := version.ParseSemantic(string(v))
	theirs, otherErr := version.ParseSemantic(string(other))
	return err == nil && (otherErr != nil || ours.GreaterThan(theirs))
}

// Stream returns the stream that v is or belongs to, or "" if v is no version.
func (v Version) Stream() Version { return v.streamAfter(0) }

// NextStream returns the stream that follows v's.
func (v Version) NextStream() Version { return v.streamAfter(1) }

func (v Version) streamAfter(minors uint) Version {
	parsed, err := version.ParseGeneric(string(v))
	if err != nil {
		return ""
	}
	return Version(fmt.Sprintf("%d.%d", parsed.Major(), parsed.Minor()+minors))
}

// IsPast reports whether v belongs to a later stream than the given one.
func (v Version) IsPast(stream Version) bool {
	parsed, err := version.ParseGeneric(string(stream))
	return err == nil && v.AtLeast(parsed.Major(), parsed.Minor()+1)
}

// Admits reports whether an exact release is v, or belongs to the stream v.
func (v Version) Admits(exact Version) bool {
	return v == exact || v.IsStream() && strings.HasPrefix(string(exact), string(v)+".")
}

// Source is where a distribution's releases are published.
type Source struct {
	Downloads *download.Client
	OKD       bool
	URL       string // if set, stands in for the address under which each release has a folder
}

// Release is one exact release.
type Release struct {
	Version Version
	Image   string // the release image, if the source names it
}

const (
	okdDownloads = "https://github.com/okd-project/okd/releases/download"
	okdReleases  = "https://api.github.com/repos/okd-project/okd/releases?per_page=%d&page=%d"
	okdPageSize  = 100 // the most that GitHub gives
	okdPages     = 10
)

// file returns the address of a file in a release's or a channel's folder.
func (s Source) file(v Version, name string) string {
	folder := string(v)
	if v.IsStream() {
		folder = "stable-" + folder
	}
	major, _, _ := strings.Cut(string(v), ".")
	// The path's architecture is the cluster's; the file name's is the workstation's.
	base := fmt.Sprintf("https://mirror.openshift.com/pub/openshift-v%s/x86_64/clients/ocp", major)
	if s.OKD {
		base = okdDownloads
	}
	return strings.TrimSuffix(cmp.Or(s.URL, base), "/") + "/" + folder + "/" + name
}

var (
	releaseName  = regexp.MustCompile(`(?m)^Name:\s+(\d[0-9A-Za-z.+-]*)\s*$`)
	releaseImage = regexp.MustCompile(`(?m)^Pull From:\s+(\S+)`)
)

// Resolve finds the release that a version stands for today.
func (s Source) Resolve(ctx context.Context, v Version) (Release, error) {
	release, err := s.resolve(ctx, v)
	if errors.Is(err, download.ErrNotFound) {
		return release, engine.Refused("there is no release %s (%w)", v, err).WithHint("set cluster.version to a published stream, such as 4.20, or to an exact release")
	}
	return release, err
}

func (s Source) resolve(ctx context.Context, v Version) (Release, error) {
	if s.OKD {
		if v.IsStream() {
			return s.newestOKD(ctx, v)
		}
		_, err := s.Downloads.Text(ctx, s.file(v, checksumsFile))
		return Release{Version: v}, err
	}
	address := s.file(v, "release.txt")
	text, err := s.Downloads.Text(ctx, address)
	if err != nil {
		return Release{}, err
	}
	name := releaseName.FindStringSubmatch(text)
	if name == nil || !v.Admits(Version(name[1])) {
		return Release{}, engine.Failed("%s names no release of %s", address, v).WithHint("check cluster.version and tools.url")
	}
	release := Release{Version: Version(name[1])}
	if image := releaseImage.FindStringSubmatch(text); image != nil {
		release.Image = image[1]
	}
	return release, nil
}

var okdStable = regexp.MustCompile(`^\d+\.\d+\.\d+-okd-scos\.\d+$`)

// newestOKD picks from the list of tags, since OKD has no channels. The newest
// come first, so it reads on until a page has nothing more of the stream.
func (s Source) newestOKD(ctx context.Context, stream Version) (Release, error) {
	var newest Version
	for page := 1; page <= okdPages; page++ {
		tags, err := s.okdTags(ctx, page)
		if err != nil {
			return Release{}, engine.Failed("list the OKD releases: %w", err).WithHint("an exact cluster.version, such as 4.22.0-okd-scos.9, needs no list")
		}
		for _, tag := range tags {
			if stream.Admits(tag) && okdStable.MatchString(string(tag)) && tag.NewerThan(newest) {
				newest = tag
			}
		}
		if len(tags) < okdPageSize || newest != "" && !slices.ContainsFunc(tags, stream.Admits) {
			break
		}
	}
	if newest == "" {
		return Release{}, fmt.Errorf("OKD lists no stable release of it: %w", download.ErrNotFound)
	}
	return Release{Version: newest}, nil
}

func (s Source) okdTags(ctx context.Context, page int) (tags []Version, err error) {
	text, err := s.Downloads.Text(ctx, fmt.Sprintf(okdReleases, okdPageSize, page))
	if err != nil {
		return nil, err
	}
	var releases []struct {
		Tag Version `json:"tag_name"`
	}
	err = json.Unmarshal([]byte(text), &releases)
	for _, r := range releases {
		tags = append(tags, r.Tag)
	}
	return tags, err
}
