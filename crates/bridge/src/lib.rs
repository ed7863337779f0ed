//! Conversations between Lark and dsh.
