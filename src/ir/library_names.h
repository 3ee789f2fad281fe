/* The C library's functions that may call back or wait, for calls.c. Each list has a space around
 * every name. A function stands with every name that glibc's headers or LLVM's optimizer give it.
 */
#ifndef STILLPOINT_IR_LIBRARY_NAMES_H
#define STILLPOINT_IR_LIBRARY_NAMES_H

static const char library_reentrant[] = " qsort qsort_r bsearch lfind lsearch sprintf snprintf ";

/* Objects may move while one of these runs, so it must call no managed code, start no thread that
 * does, and keep no pointer into the heap. src/passes/blocking.c deals with those that call back.
 */
static const char library_blocking[] =
    /* Threads */
    " pthread_join pthread_timedjoin_np pthread_clockjoin_np pthread_mutex_lock"
    " pthread_mutex_timedlock pthread_mutex_clocklock pthread_cond_wait pthread_cond_timedwait"
    " pthread_cond_clockwait pthread_rwlock_rdlock pthread_rwlock_timedrdlock"
    " pthread_rwlock_clockrdlock pthread_rwlock_wrlock pthread_rwlock_timedwrlock"
    " pthread_rwlock_clockwrlock pthread_barrier_wait pthread_spin_lock thrd_join mtx_lock"
    " mtx_timedlock cnd_wait cnd_timedwait sem_wait sem_timedwait sem_clockwait semop semtimedop"
    " __cxa_guard_acquire _ZNSt6thread4joinEv"
    " _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE"
    /* Time, signals and processes */
    " sleep usleep nanosleep clock_nanosleep thrd_sleep pause sigsuspend sigwait sigwaitinfo"
    " sigtimedwait wait waitpid waitid wait3 wait4 system pclose"
    /* Files */
    " open open64 __open_2 __open64_2 openat openat64 __openat_2 __openat64_2 creat creat64"
    " read __read_chk pread pread64 __pread_chk __pread64_chk readv preadv preadv64 preadv2"
    " preadv64v2 write pwrite pwrite64 writev pwritev pwritev64 pwritev2 pwritev64v2 sendfile"
    " sendfile64 splice copy_file_range eventfd_read eventfd_write fsync fdatasync flock lockf"
    " lockf64 fcntl fcntl64"
    /* Sockets, queues and events */
    " accept accept4 connect recv __recv_chk recvfrom __recvfrom_chk recvmsg recvmmsg send sendto"
    " sendmsg sendmmsg getaddrinfo getnameinfo msgrcv msgsnd mq_receive mq_timedreceive mq_send"
    " mq_timedsend poll __poll_chk ppoll __ppoll_chk select pselect epoll_wait epoll_pwait"
    " epoll_pwait2"
    /* Reading streams */
    " fread __fread_chk fread_unlocked __fread_unlocked_chk fgets __fgets_chk fgets_unlocked"
    " __fgets_unlocked_chk fgetc fgetc_unlocked getc getc_unlocked getchar getchar_unlocked __uflow"
    " getline getdelim __getdelim scanf __isoc99_scanf __isoc23_scanf fscanf __isoc99_fscanf"
    " __isoc23_fscanf vscanf __isoc99_vscanf __isoc23_vscanf vfscanf __isoc99_vfscanf"
    " __isoc23_vfscanf"
    /* Writing streams */
    " fwrite fwrite_unlocked fputs fputs_unlocked puts fputc fputc_unlocked putc putc_unlocked"
    " putchar putchar_unlocked __overflow printf __printf_chk fprintf __fprintf_chk dprintf"
    " __dprintf_chk vprintf __vprintf_chk vfprintf __vfprintf_chk vdprintf __vdprintf_chk perror"
    " fflush fflush_unlocked"
    /* Wide streams */
    " fgetwc fgetwc_unlocked getwc getwc_unlocked getwchar getwchar_unlocked fgetws __fgetws_chk"
    " fgetws_unlocked __fgetws_unlocked_chk wscanf __isoc99_wscanf __isoc23_wscanf fwscanf"
    " __isoc99_fwscanf __isoc23_fwscanf vwscanf __isoc99_vwscanf __isoc23_vwscanf vfwscanf"
    " __isoc99_vfwscanf __isoc23_vfwscanf fputwc fputwc_unlocked putwc putwc_unlocked putwchar"
    " putwchar_unlocked fputws fputws_unlocked wprintf __wprintf_chk fwprintf __fwprintf_chk"
    " vwprintf __vwprintf_chk vfwprintf __vfwprintf_chk"
    /* Others that take a stream's lock, which a waiting thread may hold */
    " fopen fopen64 fdopen freopen freopen64 popen fclose flockfile fseek fseeko fseeko64 ftell"
    " ftello ftello64 fgetpos fgetpos64 fsetpos fsetpos64 rewind ungetc ungetwc fwide feof ferror"
    " clearerr"
    /* Those that take the loader's lock, which is held while a library's constructors run */
    " dlsym dlvsym dladdr dladdr1 __cxa_thread_atexit __cxa_thread_atexit_impl ";

/* Those of them that find their buffers through pointers in memory. */
static const char library_following[] =
    " readv preadv preadv64 preadv2 preadv64v2 writev pwritev pwritev64 pwritev2"
    " pwritev64v2 recvmsg recvmmsg sendmsg sendmmsg ";

/* The parameters of those whose names a program may well use itself, as for `has_shape`. */
static const char *const library_shapes[][2] = {
    {"accept", "iww"},      {"connect", "iwi"},   {"creat", "wi"},    {"fcntl", "ii+"},
    {"flock", "ii"},        {"getc", "w"},        {"getchar", ""},    {"getline", "www"},
    {"open", "wi+"},        {"pause", ""},        {"perror", "w"},    {"poll", "wii"},
    {"pread", "iwii"},      {"putc", "iw"},       {"putchar", "i"},   {"puts", "w"},
    {"pwrite", "iwii"},     {"read", "iwi"},      {"readv", "iwi"},   {"recv", "iwii"},
    {"recvfrom", "iwiiww"}, {"recvmsg", "iwi"},   {"rewind", "w"},    {"select", "iwwww"},
    {"send", "iwii"},       {"sendfile", "iiwi"}, {"sendmsg", "iwi"}, {"sendto", "iwiiwi"},
    {"sleep", "i"},         {"splice", "iwiwii"}, {"system", "w"},    {"wait", "w"},
    {"write", "iwi"},       {"writev", "iwi"}};

#endif
