package answers

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"snowiz/internal/answers/field"
	"snowiz/internal/secret"
)

// Storage is the data disk behind the default StorageClass. A zero Size is none.
type Storage struct {
	Size           Size
	ProxmoxStorage string // by default proxmox.storage
}

// Wanted reports whether the answers ask for storage.
func (s Storage) Wanted() bool { return s.Size > 0 }

// Login holds the people who log in with a password.
type Login struct {
	Users           []User
	RemoveKubeadmin bool
}

// User is one htpasswd login. A zero Password asks for a generated one.
type User struct {
	Name     string
	Admin    bool
	Password secret.Value
}

// Operator is a package of the Operator Lifecycle Manager. What is empty is looked up.
type Operator struct{ Name, Channel, Namespace, Catalog string }

// The packages that snowiz knows more about than their catalog says.
const (
	LVMStorage        = "lvms-operator"
	GitOps            = "openshift-gitops-operator"
	OKDGitOps         = "gitops-operator"
	Virtualization    = "kubevirt-hyperconverged"
	OKDVirtualization = "community-kubevirt-hyperconverged"
)

// OKDerators is a third party's catalog for OKD, which snowiz adds if an operator names it.
const OKDerators = "okderators"

// OperatorFor returns what to ask of a distribution for one of OpenShift's packages.
func OperatorFor(d Distribution, name string) Operator {
	onOKD := map[string]Operator{
		LVMStorage:     {Name: LVMStorage, Catalog: OKDerators},
		GitOps:         {Name: OKDGitOps, Catalog: OKDerators},
		Virtualization: {Name: OKDVirtualization},
	}
	if other, differs := onOKD[name]; differs && d == OKD {
		return other
	}
	return Operator{Name: name}
}

// String spells the operator as an entry of the answers, by its name and catalog.
func (o Operator) String() string {
	if o.Catalog == "" {
		return "{name: " + o.Name + "}"
	}
	return "{name: " + o.Name + ", catalog: " + o.Catalog + "}"
}

// Operator returns the entry of operators for a package.
func (a *Answers) Operator(name string) (o Operator, listed bool) {
	if i := slices.IndexFunc(a.Operators, func(o Operator) bool { return o.Name == name }); i >= 0 {
		return a.Operators[i], true
	}
	return Operator{Name: name}, false
}

// WantedOperators returns those that are listed, and the one that storage needs.
func (a *Answers) WantedOperators() []Operator {
	if lvm, listed := a.Operator(LVMStorage); a.Storage.Wanted() && !listed {
		return append([]Operator{lvm}, a.Operators...)
	}
	return a.Operators
}

// OverprovisionRatio is how many times its size the storage's thin pool may promise to volumes.
const OverprovisionRatio = 10

var (
	loginName   = regexp.MustCompile(`^[A-Za-z0-9]([\w.@+-]{0,61}[A-Za-z0-9])?$`)
	channelName = regexp.MustCompile(`^\w[\w.+-]*$`)
)

func parseLoginName(text string) (string, error) {
	if strings.EqualFold(text, "kubeadmin") {
		return "", fmt.Errorf("%s is the installer's own account; choose another name", text)
	}
	return matching(loginName, "a user name, which holds up to 63 letters, digits and inner . _ - + @")(text)
}

func parsePassword(text string) (string, error) {
	const longest = 72 // bcrypt reads no further
	if len(text) > longest {
		return "", fmt.Errorf("has %d bytes; the most in a password is %d", len(text), longest)
	}
	return parseLine(text)
}

func parseStorageSize(text string) (Size, error) {
	const least = 10 * GiB
	size, err := parseDisk(text)
	if err == nil && size < least {
		return 0, fmt.Errorf("%s is too small; the least is %s", field.Quote(text), least)
	}
	return size, err
}

func (r *checker) checkAddons() {
	a := r.answers
	if a.Login.RemoveKubeadmin && a.Login.Users != nil && !slices.ContainsFunc(a.Login.Users, func(u User) bool { return u.Admin }) ||
		a.Login.RemoveKubeadmin && r.Given("login.users") == "" {
		r.Refuse("login.removeKubeadmin", "would leave no administrator; give one of login.users admin: true")
	} else if a.Login.RemoveKubeadmin && r.Given("backup.dir") == "" {
		r.Refuse("login.removeKubeadmin", "needs backup.dir, where an administrator's password is kept before kubeadmin goes")
	}
	// The pool takes nine tenths of the disk.
	if most := a.Storage.Size / 10 * 9 * OverprovisionRatio; a.Storage.Wanted() && a.Registry.Enabled && a.Registry.StorageClass == "" && a.Registry.Size >= most {
		r.Refuse("storage.size", "%s is too small for a registry of %s; raise it, or lower registry.size", a.Storage.Size, a.Registry.Size)
	}
	if a.Cluster.Distribution != OKD || r.Failed("operators") {
		return
	}
	const thirdParty = "; that catalog is a third party's, which snowiz adds only when it is named"
	for _, o := range a.WantedOperators() {
		instead := OperatorFor(OKD, o.Name)
		switch _, listed := a.Operator(o.Name); {
		case o.Catalog != "" || instead == (Operator{Name: o.Name}):
		case !listed:
			r.Refuse("storage.size", "OKD's own catalog has no LVM Storage: add `operators: [%s]`%s", instead, thirdParty)
		case instead.Catalog != "":
			r.Refuse("operators", "OKD's own catalog has no %s: write `%s`%s", o.Name, instead, thirdParty)
		default:
			r.Refuse("operators", "OKD's catalog has no %s: write `%s`", o.Name, instead)
		}
	}
}

// NearMatches returns up to three of the names that a mistaken one may have meant, the likeliest first.
func NearMatches(name string, names []string) []string { return field.NearMatches(name, names) }
