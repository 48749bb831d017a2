package dns

import (
	"context"
	"errors"
	"fmt"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/secret"
	"snowiz/internal/wire"
)

// Driver is all that the steps know about one provider.
type Driver struct {
	Title   string   // the provider's name in messages
	Types   []string // the types of record that it can write
	UsesKey bool     // it takes a key or a user's name beside the secret
	// UniqueIDs means that no two servers give a row the same ID. Finding our rows
	// under a new URL then shows that it is the same server.
	UniqueIDs bool
	// Open logs in and reads the rows. It changes nothing at the provider and saves
	// nothing. It fills in the ledger's location, and finds the zone if none is set.
	Open func(context.Context, Config, *Ledger) (Connection, error)
	// Guarded is set for a provider that can be a network's resolver.
	Guarded *Guarded
}

// Guarded describes a resolver, whose changes go through a Guard.
type Guarded struct {
	Program  string // its name in messages
	Restarts bool   // it serves a change only once snowiz has restarted it
	// Recover finishes a change that the ledger has as unverified, or rolls it back.
	// It must work while the program is down and no name resolves.
	Recover func(context.Context, *engine.Reporter, Config, *Ledger) error
}

// Restarts reports whether snowiz must restart the provider's resolver to have a change served.
func (d Driver) Restarts() bool { return d.Guarded != nil && d.Guarded.Restarts }

// UndoLines says how to take the claims' records back by hand. With unverified, a restart is due too.
func (d Driver) UndoLines(claims []Claim, unverified bool) []string {
	var lines []string
	for _, c := range claims {
		if c.Borrowed() {
			lines = append(lines, fmt.Sprintf("restore %s to %s", c.Record().Label(), c.Original))
		} else {
			lines = append(lines, fmt.Sprintf("remove %s (%s)", c.Record().Label(), c.Value))
		}
	}
	if unverified && d.Restarts() {
		lines = append(lines, fmt.Sprintf("apply %s's settings", d.Guarded.Program))
	}
	return lines
}

// Config is what a driver is given.
type Config struct {
	Net         wire.Network
	Trust       wire.Trust // of a server on the LAN
	Key, Secret secret.Value
	Algorithm   string // of a TSIG key
	Querier     Querier
	Poll        time.Duration // between looks at something that takes seconds
	Probe       time.Duration // how long an address has to answer

	Public    bool     // the records are for the internet, and the server is not this network's resolver
	Domain    string   // the name whose zone takes the records: usually the cluster's
	Names     []string // those to list, for a provider that cannot list them all
	NodeNames []string // the names that should get the PTR record of their address
	Comment   string   // for new rows
	// Report is told of long waits. If it is nil, the driver returns a RateLimited error instead of waiting.
	Report *engine.Reporter
}

// Connection is a provider that has been opened and read.
type Connection struct {
	Provider Provider
	Rows     []Row
	// Warnings, if set, returns what the user should know about the provider's other records and settings.
	Warnings func(wanted []Record) []engine.Warning
	// Propagation is how to wait for written records to be served, and NotServedHint what to do if they are not.
	Propagation   engine.Poll
	NotServedHint string
	// Resolver is set if the provider is the network's resolver.
	Resolver Resolver
	// CanWrite, if set, returns why the provider would refuse to write these records. It changes nothing.
	CanWrite func(context.Context, []Record) error
	// LogOut, if set, ends the session at the provider.
	LogOut func(context.Context)
}

// Close logs out, also after Ctrl+C.
func (c Connection) Close(ctx context.Context) {
	if c.LogOut != nil {
		c.LogOut(context.WithoutCancel(ctx))
	}
}

// Resolver is a network's DNS server, which a change can stop.
// It works on the ledger that was given to Open.
type Resolver interface {
	// Readiness judges whether the resolver can take records.
	Readiness() engine.Outcome
	// Clashes judges whether the resolver would survive a restart with the wanted records.
	Clashes(wanted []Record) engine.Outcome
	// Serves reports, by the provider's API, whether the running resolver has loaded a record.
	Serves(Record) bool
	// CanRemove returns why a plan that removes our rows would fail. It changes nothing.
	CanRemove(context.Context, Plan) error
	// Change applies a plan and restarts the resolver. If that breaks it, the change is rolled back.
	Change(context.Context, *engine.Reporter, Plan) error
}

// ErrRolledBack means that a change broke a resolver, which works again without it.
var ErrRolledBack = errors.New("snowiz rolled its change back")

type loginRefused struct{ error }

func (e loginRefused) Unwrap() error { return e.error }

// LoginRefused marks the error of a wrong password. It is not tried again in the same run, since servers block an address that keeps trying.
func LoginRefused(err error) error { return loginRefused{err} }

// IsLoginRefused reports whether LoginRefused marked an error in err's chain.
func IsLoginRefused(err error) bool {
	_, ok := errors.AsType[loginRefused](err)
	return ok
}

// ErrNoZone means that a zone was deleted or is another account's, so no later try would find it.
var ErrNoZone = errors.New("no zone")

type rateLimited struct{ error }

func (e rateLimited) Unwrap() error { return e.error }

// RateLimited marks the error of a request that was turned away and may be sent again later.
func RateLimited(err error) error { return rateLimited{err} }

// IsRateLimited reports whether RateLimited marked an error in err's chain.
func IsRateLimited(err error) bool {
	_, ok := errors.AsType[rateLimited](err)
	return ok
}
