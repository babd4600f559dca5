package ownership

import "k8s.io/utils/keymutex"

func (c *Claims) SetLocks(locks keymutex.KeyMutex) { c.locks = locks }
