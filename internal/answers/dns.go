package answers

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/field"
	"snowiz/internal/secret"
)

// DNS says who holds the cluster's records.
type DNS struct {
	Local  LocalDNS
	Public PublicDNS
}

// The ways to answer for *.apps.
const (
	AppsWildcard = "wildcard"
	AppsForward  = "forward"
)

// DNSServer is a provider, and the way in.
type DNSServer struct {
	Provider string
	Endpoint
	Key, Secret secret.Value
	// User is the key where that is no secret: AdGuard Home's user, or a TSIG key's name.
	User string
	// These three are for RFC 2136. Server is HOST:PORT.
	Server, Zone, Algorithm string

	fromFile struct { // what a BIND key file has beside the name
		secret    secret.Value
		algorithm string
	}
}

// Login returns the key, the secret and any TSIG algorithm, however they were given.
func (s DNSServer) Login() (key, password secret.Value, algorithm string) {
	if key, password = s.Key, s.Secret; s.User != "" {
		key = secret.New(s.User)
	}
	if !s.fromFile.secret.IsZero() {
		password = s.fromFile.secret
	}
	return key, password, cmp.Or(s.fromFile.algorithm, s.Algorithm)
}

// LocalDNS is the LAN's resolver.
type LocalDNS struct {
	DNSServer
	Apps string
}

// PublicDNS is the zone on the internet.
type PublicDNS struct {
	DNSServer
	Address netip.Addr // unset if the provider serves only ACME's challenges
	TTL     int
}

func tsigAlgorithms() []string {
	return []string{"hmac-sha256", "hmac-sha512", "hmac-sha384", "hmac-sha224", "hmac-sha1"}
}

var (
	keyStatement = regexp.MustCompile(`(?m)^\s*key\s+"?([^"\s{]+)"?\s*\{([^}]*)\}`)
	keySetting   = regexp.MustCompile(`(algorithm|secret)\s+"?([^"\s;]+)"?\s*;`)
	tsigName     = regexp.MustCompile(`^\w[\w.-]{0,252}$`)
)

// key reads the key of a provider. It is a secret, unless it is only a name.
func (s *DNSServer) key(provider string) field.Value {
	const shortestAPIKey = 20
	v := field.Secret(&s.Key, field.ShapeText, apiKey(func(text string) (string, error) {
		if keyStatement.MatchString(text) {
			return text, s.readKeyFile(text)
		}
		key, err := keyFileLine("key")(text)
		switch {
		case err != nil:
		case provider == ProviderRFC2136 && !tsigName.MatchString(key):
			return "", errors.New("expected the TSIG key's name, or file:PATH of a key file from tsig-keygen")
		case provider == ProviderRFC2136, provider == ProviderAdGuard, !DNSProviderNamed(provider).Writes && len(key) < shortestAPIKey:
			s.User = key
		}
		return key, err
	}))
	read := v.Read
	v.Read = func(r *field.Resolver, in field.Input) (*yaml.Node, error) {
		canonical, err := read(r, in)
		if s.Key.Reveal() == s.User { // it must not be masked wherever that word occurs
			s.Key = secret.Value{}
		}
		return canonical, err
	}
	return v
}

func (s *DNSServer) readKeyFile(text string) (err error) {
	keys := keyStatement.FindAllStringSubmatch(text, -1)
	if len(keys) > 1 {
		return fmt.Errorf("it holds %d keys; give a file with the one to use", len(keys))
	}
	settings := map[string]string{}
	for _, setting := range keySetting.FindAllStringSubmatch(keys[0][2], -1) {
		settings[setting[1]] = setting[2]
	}
	if s.fromFile.algorithm, err = field.OneOf(settings["algorithm"], tsigAlgorithms()); err != nil {
		return fmt.Errorf("its algorithm: %w", err)
	}
	if _, err := parseTSIGSecret(settings["secret"]); err != nil {
		return err
	}
	s.User, s.fromFile.secret = keys[0][1], secret.New(settings["secret"])
	return nil
}

func parseTSIGSecret(text string) (string, error) {
	if data, err := base64.StdEncoding.DecodeString(text); err != nil || len(data) == 0 {
		return "", errors.New("a TSIG secret is in base64, as tsig-keygen prints it between quotes")
	}
	return text, nil
}

// secretOf reads a provider's secret. A password may look like a path or a variable, and so may base64.
func secretOf(provider string) field.Content {
	switch provider {
	case ProviderPiHole, ProviderAdGuard:
		return field.Content{Parse: parseLine}
	case ProviderRFC2136:
		return field.Content{Parse: parseTSIGSecret}
	}
	return apiKey(keyFileLine("secret"))
}

func parseDNSServer(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = strings.Trim(text, "[]"), "53"
	}
	number, badPort := strconv.ParseUint(port, 10, 16)
	if host, err = parseHost(host); err != nil || badPort != nil || number == 0 {
		return "", fmt.Errorf("%s is not HOST or HOST:PORT", field.Quote(text))
	}
	return net.JoinHostPort(host, port), nil
}

// parseWebInterface also takes http, which is all that many resolvers at home have. It must be spelt out.
func parseWebInterface(text string) (string, error) {
	text, _, _ = strings.Cut(text, "#")
	canonical, err := parseDownloadURL(text)
	if err != nil {
		return "", err
	}
	u, err := url.Parse(canonical)
	if err != nil {
		return "", err
	}
	return u.Scheme + "://" + u.Host, nil
}

func (r *checker) checkDNS() {
	a := r.answers
	for section, s := range map[string]DNSServer{"dns.local": a.DNS.Local.DNSServer, "dns.public": a.DNS.Public.DNSServer} {
		if s.Provider != ProviderRFC2136 {
			continue
		}
		if domain := a.Cluster.Domain(); s.Zone != "" && !r.Failed("cluster.name", "cluster.baseDomain") && !strings.HasSuffix("."+domain, "."+s.Zone) {
			r.Refuse(section+".zone", "%s does not hold %s", s.Zone, domain)
		}
		if s.User != "" && s.fromFile.secret.IsZero() && r.Given(section+".secret") == "" {
			r.Refuse(section+".secret", "is missing; %s.key gives only the key's name", section)
		}
	}
	if public := a.DNS.Public; public.Provider == ProviderCloudflare && (public.TTL > 1 && public.TTL < 60 || public.TTL > 86400) {
		r.Refuse("dns.public.ttl", "Cloudflare takes 60 to 86400, or 1 for automatic")
	}
}
