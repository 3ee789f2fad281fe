#include "runtime/roots/exports.h"

#include "runtime/support/public.h"

/* Only compiled code calls these; abi/fast_path.h says how. */
void sp_poll(void), sp_remember(void), sp_remember_compressed(void), sp_remember_object(void),
    sp_remember_range(void), sp_slow_alloc(void), sp_slow_alloc_compressed(void),
    sp_slow_alloc_sized(void), sp_slow_poll(void), sp_slow_remember(void),
    sp_slow_remember_compressed(void);

const struct sp_export sp_collector_exports[] = {SP_EXPORT(sp_slow_alloc),
                                                 SP_EXPORT(sp_slow_poll),
                                                 SP_EXPORT(sp_slow_remember),
                                                 SP_EXPORT(sp_slow_alloc_compressed),
                                                 SP_EXPORT(sp_slow_alloc_sized),
                                                 SP_EXPORT(sp_slow_remember_compressed),
                                                 SP_EXPORT(sp_poll),
                                                 SP_EXPORT(sp_remember),
                                                 SP_EXPORT(sp_remember_compressed),
                                                 SP_EXPORT(sp_remember_object),
                                                 SP_EXPORT(sp_remember_range),
                                                 SP_EXPORT(sp_add_roots),
                                                 SP_EXPORT(sp_alloc),
                                                 SP_EXPORT(sp_alloc_compressed),
                                                 SP_EXPORT(sp_alloc_layout),
                                                 SP_EXPORT(sp_await_finalizers),
                                                 SP_EXPORT(sp_collect),
                                                 SP_EXPORT(sp_define_layout),
                                                 SP_EXPORT(sp_ephemeron_key),
                                                 SP_EXPORT(sp_ephemeron_new),
                                                 SP_EXPORT(sp_ephemeron_value),
                                                 SP_EXPORT(sp_finalize),
                                                 SP_EXPORT(sp_handle_free),
                                                 SP_EXPORT(sp_handle_get),
                                                 SP_EXPORT(sp_handle_new),
                                                 SP_EXPORT(sp_identity_hash),
                                                 SP_EXPORT(sp_keep_alive),
                                                 SP_EXPORT(sp_on_out_of_memory),
                                                 SP_EXPORT(sp_pin),
                                                 SP_EXPORT(sp_run_finalizers),
                                                 SP_EXPORT(sp_type_of),
                                                 SP_EXPORT(sp_weak_get),
                                                 SP_EXPORT(sp_weak_new),
                                                 {0}};
