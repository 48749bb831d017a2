package answers

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"snowiz/internal/answers/field"
)

func parseAddress(text string) (netip.Addr, error) {
	address, err := netip.ParseAddr(text)
	if err != nil || address.Zone() != "" {
		return netip.Addr{}, fmt.Errorf("%s is not an IP address", field.Quote(text))
	}
	if address = address.Unmap(); address.IsUnspecified() || address.IsMulticast() || address.String() == "255.255.255.255" {
		return netip.Addr{}, fmt.Errorf("%s cannot be the address of a machine", address)
	}
	return address, nil
}

func parseIPv4(text string) (netip.Addr, error) {
	address, err := parseAddress(text)
	if err == nil && !address.Is4() {
		return netip.Addr{}, fmt.Errorf("%s is not an IPv4 address", address)
	}
	return address, err
}

func parseNameserver(text string) (netip.Addr, error) {
	if text == "127.0.0.53" {
		return netip.Addr{}, errors.New("127.0.0.53 is the workstation's own stub resolver; `resolvectl dns` shows the real one")
	}
	return parseAddress(text)
}

// parseNodeAddress takes a prefix length or a netmask.
func parseNodeAddress(text string) (netip.Prefix, error) {
	host, length, _ := strings.Cut(text, "/")
	address, err := parseIPv4(strings.TrimSpace(host))
	if err != nil {
		return netip.Prefix{}, err
	}
	length = strings.TrimSpace(length)
	bits, _ := strconv.Atoi(length)
	if mask, err := netip.ParseAddr(length); err == nil && mask.Is4() {
		bits, _ = net.IPMask(mask.AsSlice()).Size()
	}
	if bits < 1 || bits > 32 {
		return netip.Prefix{}, fmt.Errorf("%s needs the prefix length of its subnet, from 1 to 32, such as %s/24", field.Quote(text), address)
	}
	prefix := netip.PrefixFrom(address, bits)
	if err := checkHostAddress(address, prefix.Masked()); err != nil {
		return netip.Prefix{}, err
	}
	return prefix, nil
}

func checkHostAddress(address netip.Addr, subnet netip.Prefix) error {
	switch {
	case !subnet.Contains(address):
		return fmt.Errorf("%s is outside %s", address, subnet)
	case subnet.Bits() >= 31: // these have no network or broadcast address
	case address == subnet.Addr():
		return fmt.Errorf("%s is the network address of %s, which no machine can have", address, subnet)
	case !subnet.Contains(address.Next()):
		return fmt.Errorf("%s is the broadcast address of %s, which no machine can have", address, subnet)
	}
	return nil
}

func parseRange(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	switch {
	case err != nil:
		return netip.Prefix{}, fmt.Errorf("%s is not a range such as 10.128.0.0/14", field.Quote(text))
	case prefix != prefix.Masked():
		return netip.Prefix{}, fmt.Errorf("%s has host bits set; did you mean %s?", prefix, prefix.Masked())
	}
	return prefix, nil
}

var hexMAC = regexp.MustCompile(`^[0-9a-f]{12}$`)

func parseMAC(text string) (string, error) {
	bare := strings.NewReplacer(":", "", "-", "", ".", "", " ", "").Replace(strings.ToLower(text))
	switch {
	case !hexMAC.MatchString(bare):
		return "", fmt.Errorf("%s is not a MAC address such as 52:54:00:00:02:50", field.Quote(text))
	case strings.ContainsAny(bare[1:2], "13579bdf"):
		return "", fmt.Errorf("%s is a multicast address; the first pair must be even, as in 52:54:00", inPairs(bare))
	case bare == "000000000000":
		return "", errors.New("a MAC address cannot be all zeros")
	}
	return inPairs(bare), nil
}

// parseURL never shows the text, which may hold a password.
func parseURL(text, scheme string) (*url.URL, error) {
	if address, err := netip.ParseAddr(text); err == nil && address.Is6() {
		text = "[" + text + "]"
	}
	if !strings.Contains(text, "://") {
		text = scheme + "://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("expected an address such as %s://host.example:PORT", scheme)
	}
	if port, err := strconv.Atoi(u.Port()); u.Port() != "" && (err != nil || port < 1 || port > 65535) {
		return nil, errors.New("the port must be from 1 to 65535")
	}
	// Underscores are not DNS, but resolvers and hosts files serve them.
	if _, err := parseHost(strings.ReplaceAll(u.Hostname(), "_", "x")); err != nil {
		return nil, errors.New("the address names neither a host nor an IP address")
	}
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), ":")
	return u, nil
}

func parseDownloadURL(text string) (string, error) {
	u, err := parseURL(text, "https")
	if err != nil {
		return "", err
	}
	if u.User != nil {
		return "", errors.New("the address must not hold a user name or a password")
	}
	u.Fragment = ""
	return strings.TrimRight(u.String(), "/"), nil
}

// parseServiceURL is for an address that credentials are sent to.
func parseServiceURL(text string) (string, error) {
	canonical, err := parseDownloadURL(text)
	if err != nil {
		return "", err
	}
	u, err := url.Parse(canonical)
	if err != nil {
		return "", err
	}
	if address, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "http" && !address.IsLoopback() && u.Hostname() != "localhost" {
		return "", fmt.Errorf("http://%s is not encrypted; use https://%[1]s", u.Host)
	}
	return canonical, nil
}

// endpoint reduces any address of a service, such as one from the browser, to
// its scheme, host and port.
func endpoint(defaultPort string) func(string) (string, error) {
	return func(text string) (string, error) {
		text, _, _ = strings.Cut(text, "#") // Proxmox's fragments are not valid URL text
		canonical, err := parseServiceURL(text)
		if err != nil {
			return "", err
		}
		u, err := url.Parse(canonical)
		if err != nil {
			return "", err
		}
		if u.Port() == "" && defaultPort != "" {
			u.Host = net.JoinHostPort(u.Hostname(), defaultPort)
		}
		return u.Scheme + "://" + u.Host, nil
	}
}

func parseProxy(text string) (string, error) {
	u, err := parseURL(text, "http")
	if err != nil {
		return "", err
	}
	if strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("a proxy's address ends after the port; write / ? and # in a password as %2F %3F and %23")
	}
	u.Path, u.RawPath = "", ""
	return u.String(), nil
}

func parseHTTPProxy(text string) (string, error) {
	canonical, err := parseProxy(text)
	if strings.HasPrefix(canonical, "https:") {
		return "", errors.New("must begin with http://; the node refuses https:// here")
	}
	return canonical, err
}

func parseNoProxy(text string) (string, error) {
	if _, err := netip.ParsePrefix(text); err == nil || text == "*" {
		return text, nil
	}
	name := strings.TrimPrefix(strings.TrimPrefix(text, "*."), ".")
	host, err := parseHost(name)
	if err != nil {
		return "", fmt.Errorf("%s is not a domain, an address, a range or *", field.Quote(text))
	}
	if name != text {
		host = "." + host
	}
	return host, nil
}
