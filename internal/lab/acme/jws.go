package acme

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"slices"
)

// bytes64 is base64url in JSON.
type bytes64 []byte

func (b *bytes64) UnmarshalText(text []byte) (err error) {
	*b, err = base64.RawURLEncoding.DecodeString(string(text))
	return err
}

func encode(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }

// jwk is a P-256 public key, the only kind that the lab takes.
type jwk struct{ X, Y string }

func (k jwk) thumbprint() string {
	sum := sha256.Sum256(fmt.Appendf(nil, `{"crv":"P-256","kty":"EC","x":%q,"y":%q}`, k.X, k.Y))
	return encode(sum[:])
}

// signed is a request's JSON Web Signature.
type signed struct {
	Protected, Payload, Signature bytes64
	header                        struct {
		Alg, Nonce, URL, KID string
		JWK                  *jwk
	}
}

func readSigned(r *http.Request) (s signed, err error) {
	if r.Header.Get("Content-Type") != "application/jose+json" {
		return s, errors.New("the media type must be application/jose+json")
	}
	if err := errors.Join(json.NewDecoder(r.Body).Decode(&s), json.Unmarshal(s.Protected, &s.header)); err != nil {
		return s, err
	}
	if s.header.Alg != "ES256" || s.header.URL != "https://"+r.Host+r.URL.Path {
		return s, errors.New("the algorithm or the URL is wrong")
	}
	return s, nil
}

func (s signed) verifies(k jwk) bool {
	var x, y bytes64
	if errors.Join(x.UnmarshalText([]byte(k.X)), y.UnmarshalText([]byte(k.Y))) != nil || len(s.Signature) != 64 {
		return false
	}
	key, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), slices.Concat([]byte{4}, x, y))
	sum := sha256.Sum256([]byte(encode(s.Protected) + "." + encode(s.Payload)))
	return err == nil && ecdsa.Verify(key, sum[:], new(big.Int).SetBytes(s.Signature[:32]), new(big.Int).SetBytes(s.Signature[32:]))
}
