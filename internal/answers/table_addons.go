package answers

import (
	"strings"

	"snowiz/internal/answers/field"
)

// AddonsPage is the ID of the page with storage, logins, operators and manifests.
const AddonsPage = "addons"

func addonPages(a *Answers, c conditions) []Page {
	when := c.agentOnly
	when.Text += "; on kubernetes, install its like with kubernetes.charts"
	withSize := field.Condition{Text: "with storage.size", Holds: func() bool { return a.Storage.Wanted() }, DecidedBy: "storage.size"}
	return []Page{{ID: AddonsPage, Title: "Add-ons", Fields: []Field{
		{Key: "storage.size", Label: "Data disk", Help: "The size of a disk for volumes, behind a default StorageClass. It can grow, and never shrink. Empty is none.", Placeholder: "200GiB",
			Value: field.One(&a.Storage.Size, parseStorageSize), When: when},
		{Key: "storage.proxmoxStorage", Label: "Its storage", Help: "The Proxmox storage that holds the data disk.",
			Value: field.One(&a.Storage.ProxmoxStorage, parseProxmoxID), When: withSize,
			Default: field.Default{Text: "proxmox.storage", Compute: func() string { return a.Proxmox.Storage }}},
		{Key: "login.users", Label: "Users", Help: "People who log in with a password.",
			Value: field.Records(&a.Login.Users, field.RecordTable[User]{
				Members: userMembers, FormTitle: "A user", ID: func(u User) string { return "the user " + strings.ToLower(u.Name) }, // it names a file, also on macOS
			}), When: when},
		{Key: "login.removeKubeadmin", Label: "Remove kubeadmin", Help: "Deletes the installer's account for good, once an administrator has logged in and that password is in the backup.",
			Value: field.Boolean(&a.Login.RemoveKubeadmin), When: when, Default: field.Default{Text: "false"}},
		{Key: "operators", Label: "Operators", Help: "Operators to install from the cluster's catalogs.",
			Value: field.Records(&a.Operators, field.RecordTable[Operator]{
				Members: operatorMembers, FormTitle: "An operator", ID: func(o Operator) string { return "the operator " + o.Name },
			}), When: when},
		{Key: "manifests", Label: "Manifests", Help: "Your YAML files, or folders of them. They are applied last.", Placeholder: "manifests/",
			Value: field.Files(&a.Manifests, ".yaml", ".yml", ".json")},
	}}}
}

func userMembers(u *User) []Field {
	return []Field{
		{Key: "name", Label: "Name", Help: "What the user logs in with.", Value: field.One(&u.Name, parseLoginName), Required: &field.Condition{}},
		{Key: "admin", Label: "Administrator", Help: "May do everything in the cluster.", Value: field.Boolean(&u.Admin), Default: field.Default{Text: "false"}},
		{Key: "password", Label: "Password", Help: "Empty makes one, which `snowiz credentials` shows.",
			Value: field.Secret(&u.Password, field.ShapeText, field.Content{Parse: parsePassword})},
	}
}

func operatorMembers(o *Operator) []Field {
	return []Field{
		{Key: "name", Label: "Package", Help: "The package's name, as `oc get packagemanifests` lists it.", Placeholder: GitOps,
			Value: field.One(&o.Name, parseDNSName), Required: &field.Condition{}},
		{Key: "channel", Label: "Channel", Help: "Empty is the package's default channel.", Value: field.One(&o.Channel, matching(channelName, "a channel's name"))},
		{Key: "namespace", Label: "Namespace", Help: "Empty is the one that the package suggests.", Value: field.One(&o.Namespace, label(maxLabel))},
		{Key: "catalog", Label: "Catalog", Help: "A CatalogSource in openshift-marketplace, or okderators. Empty searches the distribution's own.",
			Value: field.One(&o.Catalog, parseDNSName)},
	}
}
