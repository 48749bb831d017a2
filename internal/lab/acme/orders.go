package acme

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"math/big"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"snowiz/internal/lab/certs"
	"snowiz/internal/lab/resolver"
	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

const (
	lifetime    = 90 * 24 * time.Hour
	weeklyLimit = 5
)

// Order is one request for a certificate.
type Order struct {
	Number     int          `json:"number"`
	Account    string       `json:"account"`
	Names      []string     `json:"names"`
	Challenges []*challenge `json:"challenges"`
	Renewal    bool         `json:"renewal,omitempty"` // it named the certificate that it replaces
	Chain      string       `json:"chain,omitempty"`
	Issued     time.Time    `json:"issued,omitzero"`
}

type challenge struct {
	Token, Status, Failure string
}

type identifier struct {
	Type  string `json:"type"`
	Value string `json:"value"`
}

func (q request) newOrder() tap.Reply {
	var body struct {
		Identifiers []identifier
		Replaces    string
	}
	if json.Unmarshal(q.Payload, &body) != nil || len(body.Identifiers) == 0 {
		return refuse(http.StatusBadRequest, "malformed", "no identifiers")
	}
	o := &Order{Number: len(q.Orders) + 1, Account: q.header.KID, Renewal: body.Replaces != ""}
	for _, id := range body.Identifiers {
		o.Names, o.Challenges = append(o.Names, id.Value), append(o.Challenges, &challenge{Token: rand.Text(), Status: "pending"})
	}
	slices.Sort(o.Names)
	recent := slices.DeleteFunc(slices.Clone(q.Orders), func(old *Order) bool {
		return !slices.Equal(old.Names, o.Names) || time.Since(old.Issued) > 7*24*time.Hour || !strings.HasPrefix(old.Account, q.url())
	})
	if replaced := q.orderOf(body.Replaces); o.Renewal && (replaced == nil || replaced.Account != o.Account) {
		return refuse(http.StatusForbidden, "unauthorized", "the requester did not request the certificate that is being replaced")
	}
	if len(recent) >= weeklyLimit && !o.Renewal && q.Host == world.ACMEName {
		return refuse(http.StatusTooManyRequests, "rateLimited", "too many certificates (5) already issued for this exact set of identifiers in the last 168h0m0s, retry after "+
			time.Now().Add(34*time.Hour).UTC().Format(time.DateTime)+" UTC")
	}
	q.Orders = append(q.Orders, o)
	return q.describe(o, http.StatusCreated)
}

func (o *Order) status() string {
	has := func(status string) bool {
		return slices.ContainsFunc(o.Challenges, func(c *challenge) bool { return c.Status == status })
	}
	switch {
	case o.Chain != "":
		return "valid"
	case has("invalid"), has("deactivated"):
		return "invalid"
	case has("pending"):
		return "pending"
	}
	return "ready"
}

func (q request) describe(o *Order, status int) tap.Reply {
	number := strconv.Itoa(o.Number)
	var identifiers []identifier
	var authorizations []string
	for i, name := range o.Names {
		identifiers, authorizations = append(identifiers, identifier{"dns", name}), append(authorizations, q.url("authorization", number, strconv.Itoa(i)))
	}
	order := object{"status": o.status(), "identifiers": identifiers, "authorizations": authorizations, "finalize": q.url("finalize", number)}
	if o.Chain != "" {
		order["certificate"] = q.url("certificate", number)
	}
	return tap.JSON(status, order).With("Location", q.url("order", number))
}

func (q request) serveOrder(o *Order, resource, index string) tap.Reply {
	switch resource {
	case "order":
		return q.describe(o, http.StatusOK)
	case "finalize":
		return q.finalize(o)
	case "certificate":
		return tap.Text(http.StatusOK, "application/pem-certificate-chain", o.Chain)
	}
	i, err := strconv.Atoi(index)
	if err != nil || i < 0 || i >= len(o.Names) {
		return refuse(http.StatusNotFound, "malformed", "No such authorization")
	}
	c := o.Challenges[i]
	name, wild := strings.CutPrefix(o.Names[i], "*.")
	if resource == "challenge" && c.Status == "pending" {
		q.validate(c, "_acme-challenge."+name)
	} else if strings.Contains(string(q.Payload), "deactivated") {
		c.Status = "deactivated"
	}
	described := object{"type": "dns-01", "url": q.url("challenge", strconv.Itoa(o.Number), index), "token": c.Token, "status": c.Status}
	if c.Failure != "" {
		described["error"] = problem("unauthorized", c.Failure)
	}
	if resource == "challenge" {
		return tap.JSON(http.StatusOK, described)
	}
	return tap.JSON(http.StatusOK, object{
		"identifier": identifier{"dns", name}, "wildcard": wild, "status": c.Status, "challenges": []object{described}, "expires": time.Now().Add(time.Hour),
	})
}

// validate asks as a resolver on the internet does, and only once.
func (q request) validate(c *challenge, name string) {
	sum := sha256.Sum256([]byte(c.Token + "." + q.Accounts[q.header.KID].thumbprint()))
	c.Status, c.Failure = "invalid", "No TXT record found at "+name
	for _, rr := range resolver.Public(q.world)(name, "TXT").Records {
		if rr.Type == "TXT" && strings.Trim(rr.Value, `"`) == encode(sum[:]) {
			c.Status, c.Failure = "valid", ""
		}
	}
}

func (q request) finalize(o *Order) tap.Reply {
	var body struct{ CSR bytes64 }
	_ = json.Unmarshal(q.Payload, &body) // then there is no request to parse
	csr, err := x509.ParseCertificateRequest(body.CSR)
	switch {
	case o.status() != "ready":
		return refuse(http.StatusForbidden, "orderNotReady", "the order is "+o.status())
	case err != nil || csr.CheckSignature() != nil || !slices.Equal(slices.Sorted(slices.Values(csr.DNSNames)), o.Names):
		return refuse(http.StatusBadRequest, "badCSR", "the request is not for the order's names")
	}
	issuer, err := q.issuer()
	if err != nil {
		return tap.Broken(err)
	}
	parent, key, err := issuer.Parse()
	if err != nil {
		return tap.Broken(err)
	}
	template := certs.Server(o.Names...)
	template.SerialNumber, template.NotBefore = big.NewInt(int64(o.Number)), time.Now().Add(-time.Hour-q.Age)
	template.NotAfter = template.NotBefore.Add(lifetime)
	der, err := x509.CreateCertificate(rand.Reader, template, parent, csr.PublicKey, key)
	if err != nil {
		return tap.Broken(err)
	}
	o.Chain, o.Issued = certs.Encode("CERTIFICATE", der)+issuer.Cert, time.Now()
	return q.describe(o, http.StatusOK)
}

// issuer returns the host's intermediate CA. Nobody has the root of staging's.
func (q request) issuer() (issuer certs.Pair, err error) {
	if issuer, made := q.Issuers[q.Host]; made {
		return issuer, nil
	}
	root := q.server.Root
	if q.Host != world.ACMEName {
		if root, err = certs.Issue(certs.Authority("snowiz demo staging root"), nil); err != nil {
			return issuer, err
		}
	}
	if q.Issuers == nil {
		q.Issuers = map[string]certs.Pair{}
	}
	q.Issuers[q.Host], err = certs.Issue(certs.Authority(fmt.Sprint("snowiz demo issuer ", len(q.Issuers)+1)), &root)
	return q.Issuers[q.Host], err
}

// orderOf returns the order of a certificate's identifier, which ends in its serial number, or nil.
func (q request) orderOf(id string) *Order {
	var serial bytes64
	_, text, _ := strings.Cut(id, ".")
	_ = serial.UnmarshalText([]byte(text)) // then it is zero
	if number := int(new(big.Int).SetBytes(serial).Int64()); number >= 1 && number <= len(q.Orders) {
		return q.Orders[number-1]
	}
	return nil
}

func (q request) renewalInfo(id string) tap.Reply {
	o := q.orderOf(id)
	if o == nil {
		return refuse(http.StatusNotFound, "malformed", "No such certificate")
	}
	start := o.Issued.Add(lifetime * 2 / 3)
	if o.Number <= q.Recalled {
		start = time.Now().Add(-time.Hour)
	}
	return tap.JSON(http.StatusOK, object{"suggestedWindow": object{"start": start, "end": start.Add(48 * time.Hour)}}).With("Retry-After", "21600")
}
