//! Wire client for Feishu and Lark.
