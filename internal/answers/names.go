package answers

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"time"
	"unicode"

	"snowiz/internal/answers/field"
	"snowiz/internal/answers/yamldoc"
)

var (
	dnsLabel      = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)
	digits        = regexp.MustCompile(`^[0-9]+$`)
	proxmoxID     = regexp.MustCompile(`^\w[\w.-]*$`)
	poolName      = regexp.MustCompile(`^\w[\w.-]*(/\w[\w.-]*){0,2}$`)
	tokenID       = regexp.MustCompile(`^[^\s\pC:/!=]+@[A-Za-z][\w.-]*![A-Za-z][\w.-]*$`)
	cpuType       = regexp.MustCompile(`^\w[\w.+-]*$`)
	userName      = regexp.MustCompile(`^[a-z_][a-z0-9_-]{0,31}$`)
	imageName     = regexp.MustCompile(`^(\*\.)?[A-Za-z0-9][\w.:/@-]*$`)
	chartVersion  = regexp.MustCompile(`^[\w^~<>=*][\w .,^~<>=*+|-]*$`)
	sshTarget     = regexp.MustCompile(`^(\w[\w.@-]*@)?(\w[\w.-]*|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*)$|^ssh://(\w[\w.-]*@)?(\w[\w.-]*|\[[0-9a-fA-F:.]+\])(:\d{1,5})?$`)
	sshWithPort   = regexp.MustCompile(`^(\w[\w.-]*@)?(\w[\w.-]*|\[[0-9a-fA-F:.]+\]):\d{1,5}$`)
	hexSHA256     = regexp.MustCompile(`^[0-9a-f]{64}$`)
	errNotOneLine = errors.New("holds a line break or a control character")
)

// The longest names that DNS, the installer and the node take.
const (
	maxLabel       = 63
	maxDomain      = 253
	maxClusterName = 54
	maxHostname    = 63
)

func matching(pattern *regexp.Regexp, what string) func(string) (string, error) {
	return func(text string) (string, error) {
		if !pattern.MatchString(text) {
			return "", fmt.Errorf("%s is not %s", field.Quote(text), what)
		}
		return text, nil
	}
}

func parseProxmoxID(text string) (string, error) {
	return matching(proxmoxID, "a Proxmox name, which holds letters, digits, dots, hyphens and underscores")(text)
}

// parseLine does not show the text, so it also serves for secrets.
func parseLine(text string) (string, error) {
	if err := yamldoc.CheckUTF8(text); err != nil {
		return "", err
	}
	if strings.ContainsFunc(text, unicode.IsControl) {
		return "", errNotOneLine
	}
	return text, nil
}

func label(longest int) func(string) (string, error) {
	return func(text string) (string, error) {
		name := strings.ToLower(text)
		switch {
		case !dnsLabel.MatchString(name):
			return "", fmt.Errorf("%s may hold only letters, digits and inner hyphens%s", field.Quote(text), suggestLabel(name))
		case len(name) > longest:
			return "", fmt.Errorf("has %d characters; the most is %d", len(name), longest)
		}
		return name, nil
	}
}

func suggestLabel(name string) string {
	fixed := strings.Trim(strings.NewReplacer("_", "-", ".", "-", " ", "-").Replace(name), "-")
	if !dnsLabel.MatchString(fixed) || len(fixed) > 20 {
		return ""
	}
	return "; try " + fixed
}

func parseDNSName(text string) (string, error) {
	name := strings.TrimSuffix(strings.ToLower(text), ".")
	if len(name) > maxDomain {
		return "", fmt.Errorf("has %d characters; the most in a DNS name is %d", len(name), maxDomain)
	}
	for part := range strings.SplitSeq(name, ".") {
		if !dnsLabel.MatchString(part) || len(part) > maxLabel {
			return "", fmt.Errorf("%s is not a DNS name: its parts may hold up to %d letters, digits and inner hyphens", field.Quote(text), maxLabel)
		}
	}
	return name, nil
}

func lastLabel(name string) string { return name[strings.LastIndex(name, ".")+1:] }

func parseDomain(text string) (string, error) {
	name, err := parseDNSName(text)
	if last := lastLabel(name); err == nil && (len(last) < 2 || digits.MatchString(last)) {
		return "", fmt.Errorf("%s is not a domain: its last part needs two characters or more, and a letter", field.Quote(text))
	}
	return name, err
}

func parseHostname(text string) (string, error) {
	name, err := parseDNSName(text)
	switch first, _, _ := strings.Cut(name, "."); {
	case err != nil:
		return "", err
	case len(name) > maxHostname:
		return "", fmt.Errorf("has %d characters; the most in a node's name is %d", len(name), maxHostname)
	case first == "localhost" || first == "localhost4" || first == "localhost6":
		return "", fmt.Errorf("a node cannot be called %s", name)
	}
	return name, nil
}

// parseHost takes a DNS name or an address.
func parseHost(text string) (string, error) {
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
		return address.String(), nil
	}
	name, err := parseDNSName(text)
	if err != nil || digits.MatchString(lastLabel(name)) {
		return "", fmt.Errorf("%s is neither a host name nor an IP address", field.Quote(text))
	}
	return name, nil
}

func parseCertificateName(text string) (string, error) {
	rest, wild := strings.CutPrefix(text, "*.")
	if !wild {
		return parseHost(text)
	}
	name, err := parseDomain(rest)
	return "*." + name, err
}

func parseTokenID(text string) (string, error) {
	// Never shown: the secret is often pasted here, alone or after an "=".
	text = strings.TrimPrefix(text, "PVEAPIToken=")
	switch {
	case strings.Contains(text, "="):
		return "", errors.New("give only USER@REALM!NAME here; what follows the = belongs in proxmox.tokenSecret")
	case !tokenID.MatchString(text):
		return "", errors.New("expected USER@REALM!NAME, such as snowiz@pve!wizard")
	}
	return text, nil
}

func parseSSHTarget(text string) (string, error) {
	if sshWithPort.MatchString(text) {
		return "ssh://" + text, nil
	}
	return matching(sshTarget, "[user@]host, an ssh_config alias or ssh://user@host:port")(text)
}

func parseChecksum(text string) (string, error) {
	sum := strings.TrimPrefix(strings.ToLower(text), "sha256:")
	if !hexSHA256.MatchString(sum) {
		return "", fmt.Errorf("expected a SHA-256 checksum of 64 hexadecimal digits; this has %d characters", len(sum))
	}
	return sum, nil
}

func parseFingerprint(text string) (string, error) {
	bare := text[strings.LastIndex(text, "=")+1:] // openssl prints "sha256 Fingerprint=AB:..."
	bare = strings.NewReplacer("sha256", "", ":", "", " ", "", "-", "").Replace(strings.ToLower(bare))
	if !hexSHA256.MatchString(bare) {
		return "", fmt.Errorf("%s is not a SHA-256 fingerprint, which is 32 pairs of hexadecimal digits", field.Quote(text))
	}
	return strings.ToUpper(inPairs(bare)), nil
}

func inPairs(hex string) string {
	var pairs []string
	for ; len(hex) >= 2; hex = hex[2:] {
		pairs = append(pairs, hex[:2])
	}
	return strings.Join(pairs, ":")
}

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(text), " ", ""), "in")) // 30 min
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%s is not a length of time with a unit, such as 30m or 2h", field.Quote(text))
	}
	return d, nil
}
